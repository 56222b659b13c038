package etw

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.opentelemetry.io/otel/attribute"

	"github.com/kinspan/kinspan/collector"
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/selector"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/etw/etwtest"
	"github.com/kinspan/kinspan/etw/internal/nt"
	"github.com/kinspan/kinspan/etw/internal/pipes"
	"github.com/kinspan/kinspan/etw/internal/record"
	"github.com/kinspan/kinspan/internal/agents"
)

var testTiming = timing{poll: 5 * time.Millisecond, lag: 20 * time.Millisecond, timeout: 10 * time.Second, pipes: 10 * time.Millisecond, census: time.Hour}

// fakeWindows is a synthetic host and its trace sessions. Its counter is the wall clock.
type fakeWindows struct {
	sync.Mutex
	calls    []string
	sessions []string
	// failures are what the calls of each name return, in turn.
	failures     map[string][]error
	mute, wedged bool
	lost         uint32
	records      chan record.Record
	stopped      chan struct{}
	own          string

	// Only the processes in running answer for themselves.
	running []*record.Process
	paths   map[int]string
	users   map[int]event.User
	// environments have a NUL after each variable. One that is missing can't be read.
	environments map[int]string
	modules      map[int][]string
	// companies are of files in the Windows folder.
	companies            map[string]string
	drives               map[string]string
	files                map[string][]byte
	listeners            map[netip.AddrPort]int
	connected            []netip.AddrPort
	socketsErr, pipesErr error
	handles              []pipes.Handle
	table                pipes.Table
	readACL              func(path string) *event.ACL
	// ownPaths are where other spellings lead.
	ownPaths map[string]string
}

func newFakeWindows() *fakeWindows {
	w := &fakeWindows{
		records: make(chan record.Record, 1<<16), stopped: make(chan struct{}), paths: map[int]string{},
		users: map[int]event.User{}, environments: map[int]string{}, drives: map[string]string{etwtest.Device: "C:"}, readACL: func(string) *event.ACL { return nil },
	}
	w.add(os.Getpid(), 1, `C:\kinspan.exe`)
	return w
}

// add makes a process that began some time ago, and after those before it.
func (w *fakeWindows) add(pid, parent int, path string) *record.Process {
	created := record.TimeOf(etwtest.Began) + record.Time(len(w.paths))*record.Second
	p := &record.Process{Phase: record.Running, Classic: true, ID: uint32(pid), Parent: uint32(parent), Created: created}
	w.running, w.paths[pid] = append(w.running, p), path
	return p
}

func (w *fakeWindows) change(how func()) {
	w.Lock()
	defer w.Unlock()
	how()
}

// play delivers a script as if it had just happened. Only a source that is not being read yet
// is sure to sort records that come backward.
func (w *fakeWindows) play(script *etwtest.Script, order func([]record.Record) iter.Seq2[int, record.Record]) {
	shift := record.TimeOf(time.Now()) - script.Records[0].Time
	for _, r := range order(script.Records) {
		r.Time += shift
		w.records <- r
	}
}

func (w *fakeWindows) call(name, argument string) (err error) {
	w.Lock()
	defer w.Unlock()
	w.calls = append(w.calls, name+" "+argument)
	if queued := w.failures[name]; len(queued) > 0 {
		err, w.failures[name] = queued[0], queued[1:]
	}
	return err
}

func (w *fakeWindows) Sessions() []string { return w.sessions }

func (w *fakeWindows) Start(name string) error {
	err := w.call("start", "own")
	if err == nil {
		w.own = name
	}
	return err
}

func (w *fakeWindows) Enable(p record.Provider, _ uint64) error { return w.call("enable", p.String()) }

func (w *fakeWindows) Stop(name string) error {
	if name == w.own && !w.wedged {
		close(w.stopped)
	}
	if strings.HasPrefix(name, sessionName(w.running[0])) {
		name = "own"
	}
	return w.call("stop", name)
}

func (w *fakeWindows) Consume(to func(*record.Record)) error {
	if err := w.call("consume", "own"); err != nil {
		return err
	}
	if !w.mute {
		to(new(record.Record))
	}
	for {
		select {
		case r := <-w.records:
			to(&r)
		case <-w.stopped:
			if len(w.records) == 0 {
				return nil
			}
		}
	}
}

func (w *fakeWindows) Flush() (events, buffers uint32, err error) {
	w.change(func() { events = w.lost })
	return events, 0, nil
}

func (*fakeWindows) Counter() (ticks, perSecond int64) {
	return int64(record.TimeOf(time.Now())), int64(record.Second)
}

func (*fakeWindows) MHz() uint32 { return 3000 }

func (w *fakeWindows) Paths() *nt.Paths {
	paths := &nt.Paths{Windows: `C:\Windows`, IsMicrosofts: func(path string) (is, known bool) {
		company, known := w.companies[path]
		return company == "Microsoft", known
	}}
	for device, drive := range w.drives {
		paths.AddVolume(device, drive)
	}
	return paths
}

func (w *fakeWindows) Processes() (running []*record.Process, err error) {
	w.change(func() { running = slices.Clone(w.running) })
	return running, nil
}

func (w *fakeWindows) ifAlive(id event.ID, answer func()) {
	w.change(func() {
		if slices.ContainsFunc(w.running, func(p *record.Process) bool { return idOf(p) == id }) {
			answer()
		}
	})
}

func (w *fakeWindows) Program(id event.ID) (p event.Program) {
	w.ifAlive(id, func() { p = event.Program{Path: w.paths[id.PID], CommandLine: w.paths[id.PID]} })
	return p
}

func (w *fakeWindows) User(id event.ID) (user event.User) {
	w.ifAlive(id, func() { user = w.users[id.PID] })
	return user
}

func (w *fakeWindows) Modules(id event.ID) (paths []string) {
	w.ifAlive(id, func() { paths = w.modules[id.PID] })
	return paths
}

func (w *fakeWindows) Variables(id event.ID, wanted map[string]bool) (variables map[string]string) {
	w.ifAlive(id, func() {
		if environment, readable := w.environments[id.PID]; readable {
			variables = nt.Variables(environment, wanted)
		}
	})
	return variables
}

func (*fakeWindows) UserName(string) string              { return "" }
func (w *fakeWindows) Content(path string, _ int) []byte { return w.files[path] }

func (w *fakeWindows) ACL(path string) (*event.ACL, string) {
	if !nt.OnDrive(path) {
		return nil, path
	}
	path = cmp.Or(w.ownPaths[path], path)
	return w.readACL(path), path
}

func (w *fakeWindows) Sockets(to func(int, netip.AddrPort, bool)) error {
	for _, address := range slices.SortedFunc(maps.Keys(w.listeners), netip.AddrPort.Compare) {
		to(w.listeners[address], address, true)
	}
	for _, address := range w.connected {
		to(w.listeners[address], address, false)
	}
	return w.socketsErr
}

func (w *fakeWindows) Pipes(of []event.ID, _ bool) (found []pipes.Holder, err error) {
	if w.pipesErr != nil {
		return nil, w.pipesErr
	}
	scanned := func(pid int) bool { return slices.ContainsFunc(of, func(id event.ID) bool { return id.PID == pid }) }
	w.change(func() {
		handles := slices.DeleteFunc(slices.Clone(w.handles), func(h pipes.Handle) bool { return !scanned(h.PID) })
		found = w.table.Update(handles, scanned, func(pid int) bool {
			return slices.ContainsFunc(w.running, func(p *record.Process) bool { return int(p.ID) == pid })
		})
	})
	return found, nil
}

func (w *fakeWindows) LastHolders(pipe event.Object) (pids []int) {
	w.change(func() { pids = w.table.Holders(pipe) })
	return pids
}

func named(name string) []selector.Selector {
	return []selector.Selector{{Kind: selector.Name, Value: name}}
}

// collection is a run of the collector, and the spans that it has made so far.
type collection struct {
	t     *testing.T
	stop  func()
	ended chan error
	sync.Mutex
	spans []*span.Span
}

func collect(t *testing.T, source event.Source, inspector event.Inspector, hangAfter time.Duration) *collection {
	ctx, stop := context.WithCancel(t.Context())
	c := &collection{t: t, stop: stop, ended: make(chan error, 1)}
	export := func(spans []*span.Span) {
		c.Lock()
		defer c.Unlock()
		c.spans = append(c.spans, spans...)
	}
	go func() {
		c.ended <- collector.Run(ctx, source, collector.Options{HangAfter: hangAfter, Inspector: inspector, Log: zerolog.Nop(), Export: export})
	}()
	return c
}

func (w *fakeWindows) watch(t *testing.T, selectors []selector.Selector) *collection {
	t.Helper()
	source, err := open(Options{Families: event.AllFamilies, Selectors: selectors, Variables: agents.Variables(nil)}, w, w, testTiming)
	if err != nil {
		t.Fatal(err)
	}
	return collect(t, source, &Inspector{w}, 100*time.Millisecond)
}

func (c *collection) wait() *collection {
	c.t.Helper()
	if err := <-c.ended; err != nil {
		c.t.Fatal(err)
	}
	return c
}

func (c *collection) finish() *collection {
	c.t.Helper()
	c.stop()
	return c.wait()
}

func value(s *span.Span, key attribute.Key) string {
	if v, has := s.Attributes.Get(key); has {
		return v.String()
	}
	return ""
}

func (c *collection) of(kind string) (found []*span.Span) {
	c.Lock()
	defer c.Unlock()
	for _, s := range c.spans {
		if value(s, span.Kind) == kind && value(s, span.Snapshot) == "" {
			found = append(found, s)
		}
	}
	return found
}

func (c *collection) await(kind string) *span.Span {
	c.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); len(c.of(kind)) == 0; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("no %s span came", kind)
		}
	}
	return c.of(kind)[0]
}

func (c *collection) process(pid int) *span.Span {
	c.t.Helper()
	for _, s := range c.of(span.KindProcess) {
		if s.Attributes.Int("process.pid") == int64(pid) {
			return s
		}
	}
	c.t.Fatalf("no span of process %d", pid)
	return nil
}

type attrs map[attribute.Key]string

func has(t *testing.T, s *span.Span, want attrs) {
	t.Helper()
	for key, wanted := range want {
		if got := value(s, key); got != wanted {
			t.Errorf("%s: %s is %q, want %q", s.Name, key, got, wanted)
		}
	}
}

func says(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}
