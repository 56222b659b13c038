package child

import (
	"bytes"
	"context"
	"io"
	"strings"
	"sync"

	"github.com/kinspan/kinspan/dtrace/internal/record"
)

const (
	// MaxBacklog is how many bytes of records may wait for the collector.
	MaxBacklog = 32 << 20
	// maxMessages is how many of the last lines on stderr are kept, to explain an exit.
	maxMessages = 8
)

// Process is one run of dtrace(1). Its outputs are always drained, because the kernel ends
// tracing if dtrace is blocked from reading its buffers for long.
type Process struct {
	// cancel asks dtrace to print what it has and exit, and kills it after the grace period.
	cancel context.CancelFunc
	wake   chan struct{}
	ended  chan struct{}
	exit   error

	mu       sync.Mutex
	backlog  []byte
	lost     uint64
	messages []string
	// newMessages are the messages that Take has not yet returned.
	newMessages []string
}

func (p *Process) drain(output io.Reader, add func(line []byte)) {
	lines := record.NewLineReader(output)
	for {
		line, err := lines.Next()
		if err != nil && !record.IsDamaged(err) {
			return
		}
		p.mu.Lock()
		if err != nil {
			p.lost++
		} else if len(line) > 0 {
			add(line)
		}
		p.mu.Unlock()
		select {
		case p.wake <- struct{}{}:
		default:
		}
	}
}

func (p *Process) addRecord(line []byte) {
	if len(p.backlog)+len(line) >= MaxBacklog {
		p.lost++
		return
	}
	p.backlog = append(append(p.backlog, line...), '\n')
}

func (p *Process) addMessage(line []byte) {
	message := string(line)
	p.lost += LostRecords(message)
	if dropMessage.MatchString(message) {
		return
	}
	if len(p.messages) == maxMessages {
		p.messages = p.messages[1:]
	}
	p.messages = append(p.messages, message)
	if len(p.newMessages) < maxMessages {
		p.newMessages = append(p.newMessages, message)
	}
}

// Output is what dtrace has printed since the last Take.
type Output struct {
	// Records are lines from stdout, each with its newline.
	Records []byte
	// Lost counts the records that dtrace dropped, that were damaged, or that did not fit in MaxBacklog.
	Lost uint64
	// Messages are lines from stderr, other than the reports of drops.
	Messages []string
}

// Take returns the output so far. It reuses spare, which may be the Records of the previous call.
func (p *Process) Take(spare []byte) Output {
	p.mu.Lock()
	defer p.mu.Unlock()
	taken := Output{p.backlog, p.lost, p.newMessages}
	p.backlog, p.lost, p.newMessages = spare[:0], 0, nil
	return taken
}

// Ready receives when there is output to take.
func (p *Process) Ready() <-chan struct{} { return p.wake }

// Done is closed when dtrace has exited and all its output can be taken.
func (p *Process) Done() <-chan struct{} { return p.ended }

// Stop ends dtrace, and waits until it has exited.
func (p *Process) Stop() {
	p.cancel()
	<-p.ended
}

// Err explains why dtrace exited. Call it only after Done.
func (p *Process) Err() error { return explain(strings.Join(p.messages, "\n"), p.exit) }

func (p *Process) hasHello() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return bytes.HasPrefix(p.backlog, []byte(record.HelloTag+"\t"))
}
