package decode

import (
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/dtrace/internal/freebsd"
	"github.com/kinspan/kinspan/dtrace/internal/record"
)

type handler func(*record.Record)

// newHandlers returns a handler for each of record.Tags.
func (d *Decoder) newHandlers() map[string]handler {
	return map[string]handler{
		record.HelloTag:   d.hello,
		record.HelloTagV1: d.hello,
		"tick":            d.tick,

		// These are parts of their thread's next record.
		"path":     d.pending.path,
		"image":    d.pending.image,
		"name":     d.pending.name,
		"mount":    d.pending.mount,
		"args":     d.pending.args,
		"plugin":   d.pending.plugin,
		"variable": d.pending.variable,
		"usage":    d.pending.usage,
		"discard":  d.pending.discard,
		"port":     d.pending.port,
		"entries":  d.pending.entries,

		"launch":   d.lifecycle.launch,
		"found":    d.lifecycle.found,
		"fork":     d.lifecycle.fork,
		"exec":     d.lifecycle.exec,
		"execfail": d.followed(d.lifecycle.execFailed),
		"exit":     d.followed(d.lifecycle.exit),
		"title":    d.followed(d.lifecycle.title),
		"signal":   d.followed(d.lifecycle.signal),
		"doomed":   d.followed(d.lifecycle.kernelKill),
		"wait":     d.followed(d.lifecycle.wait),

		"pipe":       d.followed(d.fdCalls.pipe),
		"pair":       d.followed(d.fdCalls.pair),
		"fifo":       d.followed(d.fdCalls.fifo),
		"dup":        d.followed(d.fdCalls.dup),
		"cloexec":    d.followed(d.fdCalls.closeOnExec),
		"close":      d.followed(d.fdCalls.close),
		"closerange": d.followed(d.fdCalls.closeRange),
		"nofds":      d.followed(d.fdCalls.outOfFDs),

		"bind":    d.followed(d.socketCalls.bind),
		"listen":  d.followed(d.socketCalls.listen),
		"accept":  d.followed(d.socketCalls.accept),
		"dial":    d.followed(d.socketCalls.dial),
		"dialed":  d.socketCalls.dialed,
		"connect": d.followed(d.socketCalls.connect),

		"aclget": d.followed(d.aclCalls.get),
		"aclset": d.followed(d.aclCalls.set),
		"acldel": d.followed(d.aclCalls.remove),
		"chmod":  d.followed(d.aclCalls.chmod),
		"chown":  d.followed(d.aclCalls.chown),
	}
}

// followed makes a handler that runs only for a process that is in an agent's tree.
func (d *Decoder) followed(decode func(*process, *record.Record)) handler {
	return func(r *record.Record) {
		if p := d.processes.of(r); p != nil {
			decode(p, r)
		}
		d.pending.drop(r)
	}
}

// hello starts a run of the script. A second hello means a restart, across which records were lost.
func (d *Decoder) hello(r *record.Record) {
	if restarted := d.clock.start(r); restarted {
		d.out.lose(1)
	}
	d.lifecycle.reportsDiscards = r.Tag() != record.HelloTagV1
	d.tick(r)
}

func (d *Decoder) tick(r *record.Record) { d.out.deliver(d.clock.tick(r)) }

func errnoOf(r *record.Record) event.Errno { return freebsd.ErrnoName(r.Int("errno")) }
