//go:build real

package timeline

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/kinspan/kinspan/collector/span"
)

// browser drives headless Chromium over its DevTools pipe which, unlike a port,
// reaches into the empty network namespace that it runs in.
type browser struct {
	t         testing.TB
	commands  *os.File
	replyPipe *os.File
	replies   *bufio.Reader
	session   string
	lastID    int
	loaded    bool
	// problems are the page's exceptions, policy violations and dialogs.
	problems []string
}

// params is a JSON object of the DevTools protocol.
type params map[string]any

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newBrowser(t testing.TB) *browser {
	cmd := exec.Command("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--remote-debugging-pipe", "--user-data-dir="+t.TempDir())
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Setpgid: true}
	if uid, gid := os.Geteuid(), os.Getegid(); uid == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	} else {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	}
	input, commands, err := os.Pipe()
	must(t, err)
	replies, output, err := os.Pipe()
	must(t, err)
	cmd.ExtraFiles = []*os.File{input, output}
	if err := cmd.Start(); err != nil {
		t.Fatalf("these tests need chromium on PATH, and leave to make a network namespace: %v", err)
	}
	input.Close()
	output.Close()
	t.Cleanup(func() {
		// Chromium quits when its pipe closes.
		commands.Close()
		replies.Close()
		defer time.AfterFunc(10*time.Second, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }).Stop()
		_ = cmd.Wait()
	})

	b := &browser{t: t, commands: commands, replyPipe: replies, replies: bufio.NewReader(replies)}
	target := b.call("Target.createTarget", params{"url": "about:blank"}).TargetID
	b.session = b.call("Target.attachToTarget", params{"targetId": target, "flatten": true}).SessionID
	for _, domain := range []string{"Page", "Runtime", "Log"} {
		b.call(domain+".enable", params{})
	}
	b.call("Emulation.setDeviceMetricsOverride", params{"width": 1280, "height": 720, "deviceScaleFactor": 1, "mobile": false})
	return b
}

type result struct {
	TargetID, SessionID string
	Result              struct{ Value json.RawMessage }
	ExceptionDetails    json.RawMessage
}

type message struct {
	ID            int
	Method        string
	Params, Error json.RawMessage
	Result        result
}

func (b *browser) call(method string, arguments params) result {
	b.t.Helper()
	b.lastID++
	request := params{"id": b.lastID, "method": method, "params": arguments}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	encoded, err := json.Marshal(request)
	must(b.t, err)
	_, err = b.commands.Write(append(encoded, 0))
	must(b.t, err)
	for {
		if m := b.receive(); m.ID == b.lastID {
			if m.Error != nil || m.Result.ExceptionDetails != nil {
				b.t.Fatalf("%s: %s%s", encoded, m.Error, m.Result.ExceptionDetails)
			}
			return m.Result
		}
	}
}

func (b *browser) receive() (m message) {
	b.t.Helper()
	must(b.t, b.replyPipe.SetReadDeadline(time.Now().Add(2*time.Minute)))
	encoded, err := b.replies.ReadBytes(0)
	must(b.t, err)
	must(b.t, json.Unmarshal(encoded[:len(encoded)-1], &m))
	switch m.Method {
	case "Page.loadEventFired":
		b.loaded = true
	case "Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening":
		b.problems = append(b.problems, string(m.Params))
	}
	return m
}

// run opens the timeline of spans in a subtest, which fails if the page has a problem.
func (b *browser) run(name string, spans []*span.Span, check func(*testing.T)) {
	parent := b.t.(*testing.T)
	parent.Run(name, func(t *testing.T) {
		b.t, b.problems = t, nil
		defer func() { b.t = parent }()
		b.open(b.save(Page(spans, Options{Title: name})))
		check(t)
		b.settle()
		expect(t, "problems", b.problems, nil)
	})
}

func (b *browser) save(page []byte) (url string) {
	path := filepath.Join(b.t.TempDir(), "timeline.html")
	must(b.t, os.WriteFile(path, page, 0o600))
	return "file://" + path
}

func (b *browser) open(url string) {
	b.loaded = false
	b.call("Page.navigate", params{"url": url})
	for !b.loaded {
		b.receive()
	}
	b.settle()
}

func eval[T any](b *browser, expression string) (value T) {
	b.t.Helper()
	reply := b.call("Runtime.evaluate", params{"expression": expression, "returnByValue": true, "awaitPromise": true})
	must(b.t, json.Unmarshal(reply.Result.Value, &value))
	return value
}

// settle waits for scroll and resize handlers.
func (b *browser) settle() {
	eval[bool](b, "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))")
}

func (b *browser) texts(selector string) []string {
	b.t.Helper()
	return eval[[]string](b, fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.textContent)", selector))
}

type box struct{ X, Y, Width, Height float64 }

func (b *browser) box(selector string) box {
	b.t.Helper()
	return eval[box](b, fmt.Sprintf("document.querySelector(%q).getBoundingClientRect().toJSON()", selector))
}

func (b *browser) mouse(kind string, x, y float64) {
	b.call("Input.dispatchMouseEvent", params{"type": kind, "x": x, "y": y, "button": "left", "buttons": 1, "clickCount": 1})
}

// drag presses in the middle of an element, and lets go further right.
func (b *browser) drag(selector string, by float64) {
	b.t.Helper()
	at := b.box(selector)
	x, y := at.X+at.Width/2, at.Y+at.Height/2
	b.mouse("mousePressed", x, y)
	b.mouse("mouseMoved", x+by, y)
	b.mouse("mouseReleased", x+by, y)
	b.settle()
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.drag(selector, 0)
}

func (b *browser) press(keys ...string) {
	for _, key := range keys {
		b.call("Input.dispatchKeyEvent", params{"type": "keyDown", "key": key})
		b.call("Input.dispatchKeyEvent", params{"type": "keyUp", "key": key})
	}
	b.settle()
}

func (b *browser) filter(query string) {
	b.press("Escape", "/")
	b.call("Input.insertText", params{"text": query})
	b.settle()
}
