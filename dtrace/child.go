package dtrace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// maxBacklog is how many bytes of records may wait for the collector.
	maxBacklog = 32 << 20
	// maxComplaints is how many of dtrace's last lines are kept, to explain its end.
	maxComplaints = 8
)

// child is one run of dtrace(1). Its outputs are always drained, because the
// kernel ends tracing when dtrace is kept from reading for long.
type child struct {
	// stop asks it to print what it has and exit, and kills it if it won't.
	stop context.CancelFunc
	// wake is signalled when there is something to take.
	wake chan struct{}
	// ended is closed when it has been reaped and all its output can be taken.
	ended chan struct{}
	exit  error

	mu         sync.Mutex
	backlog    []byte
	lost       uint64
	complaints []string
	// unheard are the complaints that have not been taken.
	unheard []string
}

// startChild gives dtrace the script on its standard input, which leaves no file to clean up.
func startChild(h host, script string, grace time.Duration, options ...string) (*child, error) {
	ctx, stop := context.WithCancel(context.Background())
	c := &child{stop: stop, wake: make(chan struct{}, 1), ended: make(chan struct{})}
	cmd := exec.CommandContext(ctx, h.dtrace[0], slices.Concat(h.dtrace[1:], options, []string{"-q", "-s", "/dev/stdin"})...)
	cmd.Stdin, cmd.SysProcAttr, cmd.WaitDelay = strings.NewReader(script), childAttributes(), grace
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }

	stdout, outErr := cmd.StdoutPipe()
	stderr, errErr := cmd.StderrPipe()
	err := errors.Join(outErr, errErr)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		stop()
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s is missing: install a base system that was built with DTrace", h.dtrace[0])
		}
		return nil, fmt.Errorf("start dtrace: %w", err)
	}
	go func() {
		var drains sync.WaitGroup
		drains.Go(func() { c.drain(stdout, c.addRecord) })
		drains.Go(func() { c.drain(stderr, c.addComplaint) })
		drains.Wait()
		c.exit = cmd.Wait()
		stop()
		close(c.ended)
	}()
	return c, nil
}

func (c *child) drain(output io.Reader, add func(line []byte)) {
	for lines := newLineReader(output); ; {
		line, err := lines.next()
		if err != nil && !isDamage(err) {
			return
		}
		c.mu.Lock()
		if err != nil {
			c.lost++
		} else if len(line) > 0 {
			add(line)
		}
		c.mu.Unlock()
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
}

func (c *child) addRecord(line []byte) {
	if len(c.backlog)+len(line) >= maxBacklog {
		c.lost++
		return
	}
	c.backlog = append(append(c.backlog, line...), '\n')
}

func (c *child) addComplaint(line []byte) {
	message := string(line)
	c.lost += lossIn(message)
	if dropMessage.MatchString(message) {
		return
	}
	c.complaints = append(c.complaints[max(0, len(c.complaints)+1-maxComplaints):], message)
	if len(c.unheard) < maxComplaints {
		c.unheard = append(c.unheard, message)
	}
}

// output is what a child has said since it was last asked.
type output struct {
	records    []byte
	lost       uint64
	complaints []string
}

// take hands over the backlog, in exchange for a buffer that is done with.
func (c *child) take(spare []byte) output {
	c.mu.Lock()
	defer c.mu.Unlock()
	taken := output{c.backlog, c.lost, c.unheard}
	c.backlog, c.lost, c.unheard = spare[:0], 0, nil
	return taken
}

// awaitHello returns once the probes are on. If they don't come on, the child is gone.
func (c *child) awaitHello(patience time.Duration) error {
	timeout := time.After(patience)
	for !c.saidHello() {
		select {
		case <-c.wake:
		case <-c.ended:
			if !c.saidHello() {
				return c.failure()
			}
		case <-timeout:
			c.end()
			return fmt.Errorf("dtrace did not start tracing within %v: see whether 'dtrace -l' works", patience)
		}
	}
	return nil
}

func (c *child) saidHello() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return bytes.HasPrefix(c.backlog, []byte(helloTag+"\t"))
}

func (c *child) end() {
	c.stop()
	<-c.ended
}

// failure explains why a child has ended.
func (c *child) failure() error { return explain(strings.Join(c.complaints, "\n"), c.exit) }
