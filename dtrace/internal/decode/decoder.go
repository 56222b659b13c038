// Package decode turns the script's records into events. It keeps a table of
// the traced processes and their descriptors, since a record tells only of a change.
package decode

import (
	"bytes"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/dtrace/internal/freebsd"
	"github.com/kinspan/kinspan/dtrace/internal/match"
	"github.com/kinspan/kinspan/dtrace/internal/record"
	"github.com/kinspan/kinspan/internal/wallclock"
)

// Past these limits, what doesn't fit is counted as lost or, in a cache, forgotten.
const (
	maxProcesses      = 65_536
	maxDescriptors    = 262_144
	maxPendingThreads = 1024
	maxBoundSockets   = 4096
)

// Options say what to decode.
type Options struct {
	Families event.Families
	// Rules choose the agents. The script follows every likely agent, and the Decoder keeps those that really match.
	Rules match.Rules
	// Everyone makes an agent of each process that has no known parent.
	Everyone bool
	// LookUpUser is nil for a recording, whose users then have no names.
	LookUpUser func(uid uint32) event.User
}

// Decoder parses each line, and hands the record to the type that decodes its kind. One goroutine uses it.
type Decoder struct {
	// current is reused for each line.
	current  record.Record
	handlers map[string]handler

	clock     *clock
	pending   pendingParts
	out       *output
	processes *processTable

	lifecycle   lifecycle
	fdCalls     fdCalls
	socketCalls socketCalls
	aclCalls    aclCalls
}

// New returns a Decoder that follows no process yet.
func New(options Options, deliver func(event.Event)) *Decoder {
	if options.LookUpUser == nil {
		options.LookUpUser = freebsd.NumericUser
	}
	clock := &clock{wall: wallclock.Follower{Noise: record.ClockNoise}}
	pending := pendingParts{}
	out := &output{deliver: deliver, clock: clock, pending: pending}
	fds := &fdTables{out: out, families: options.Families}
	processes := &processTable{out: out, fds: fds, rules: options.Rules, everyone: options.Everyone, byPID: map[int]*process{}}
	bound, _ := simplelru.NewLRU[uint64, event.Address](maxBoundSockets, nil) // fails only for a size below 1

	d := &Decoder{
		clock: clock, pending: pending, out: out, processes: processes,
		lifecycle:   lifecycle{out: out, pending: pending, processes: processes, fds: fds, lookUpUser: options.LookUpUser},
		fdCalls:     fdCalls{out: out, pending: pending, fds: fds},
		socketCalls: socketCalls{out: out, pending: pending, fds: fds, wanted: options.Families.Has(event.Sockets), bound: bound},
		aclCalls:    aclCalls{out: out, pending: pending, wanted: options.Families.Has(event.ACLs)},
	}
	d.handlers = d.newHandlers()
	return d
}

// Line decodes one line of the script's output, without its newline. After an error the caller should call Lose.
func (d *Decoder) Line(line []byte) error {
	if len(line) == 0 {
		return nil
	}
	r := &d.current
	if err := r.Parse(line); err != nil {
		return err
	}
	if !bytes.HasPrefix(line, []byte(record.HelloPrefix)) { // a hello record sets the clock itself
		if err := d.clock.advance(r); err != nil {
			return err
		}
	}
	d.handlers[r.Tag()](r)
	return nil
}

// Lose reports that records have just been lost.
func (d *Decoder) Lose(count uint64) { d.out.lose(count) }

// Adopt follows a process that a scan found already running.
func (d *Decoder) Adopt(running event.Running) { d.processes.adoptScanned(running) }

// Traced returns the agent of each followed process, in a new map.
func (d *Decoder) Traced() map[event.ID]match.Agent { return d.processes.agents() }

// Reconcile corrects the table by a scan that began at since, and delivers the scan as an event.Census.
func (d *Decoder) Reconcile(since time.Time, scanned []event.Running) {
	d.processes.reconcile(since, scanned)
}
