package decode

import (
	"cmp"
	"path"
	"strings"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/dtrace/internal/freebsd"
	"github.com/kinspan/kinspan/dtrace/internal/record"
)

// recordParts gathers the records that precede a thread's main record. D has no loops, and a fault loses
// its whole clause, so the script prints each long or risky read separately.
type recordParts struct {
	path, image string
	walks       [record.NumWalks]walk

	args               string
	argCount, argsSize int

	variables map[string]string
	usage     event.Usage
	// discarded is set if the kernel will keep no status for the parent.
	discarded bool

	plugin  bool
	port    uint16
	entries [][2]uint64
}

// walk is a climb through the name cache, from a vnode to the root of its file system.
type walk struct {
	// below is the path from the folder reached so far down to the vnode.
	below string
	depth int
	// path is set if every step was seen.
	path string
}

// pendingParts has the parts of each thread's next record.
type pendingParts map[int]*recordParts

// of returns the parts that the record's thread has so far.
func (pending pendingParts) of(r *record.Record) *recordParts {
	parts := pending[r.Thread]
	if parts == nil {
		if len(pending) >= maxPendingThreads {
			clear(pending)
		}
		parts = new(recordParts)
		pending[r.Thread] = parts
	}
	return parts
}

// drop forgets the parts that a main record has used.
func (pending pendingParts) drop(r *record.Record) { delete(pending, r.Thread) }

func (pending pendingParts) path(r *record.Record)    { pending.of(r).path = r.Text }
func (pending pendingParts) image(r *record.Record)   { pending.of(r).image = r.Text }
func (pending pendingParts) plugin(r *record.Record)  { pending.of(r).plugin = true }
func (pending pendingParts) port(r *record.Record)    { pending.of(r).port = uint16(r.Int("number")) }
func (pending pendingParts) discard(r *record.Record) { pending.of(r).discarded = true }

func (pending pendingParts) variable(r *record.Record) {
	parts := pending.of(r)
	parts.variables = freebsd.AddVariable(parts.variables, r.Text)
}

// usage reads the CPU time in counter ticks, the ticks per second, and the peak memory in KiB.
func (pending pendingParts) usage(r *record.Record) {
	ticks, rate := r.Int64("ticks"), r.Int64("rate")
	if ticks < 0 || rate <= 0 || r.Int64("peak") < 0 {
		return
	}
	cpu := time.Duration(float64(ticks) / float64(rate) * float64(time.Second))
	pending.of(r).usage = event.Usage{CPU: cpu, PeakMemory: r.Uint64("peak") << 10, NoIO: true}
}

// step returns the walk that a record continues, or nil if a step is missing.
func (pending pendingParts) step(r *record.Record) *walk {
	which, depth := r.Uint64("walk"), r.Int("depth")
	if which >= record.NumWalks || depth > record.MaxWalkDepth {
		return nil
	}
	w := &pending.of(r).walks[which]
	if depth == 0 {
		*w = walk{}
	}
	if depth != w.depth {
		return nil
	}
	return w
}

func (pending pendingParts) name(r *record.Record) {
	if w := pending.step(r); w != nil && r.Text != "" && r.Text != ".." {
		w.below, w.depth = "/"+r.Text+w.below, w.depth+1
	}
}

func (pending pendingParts) mount(r *record.Record) {
	if w := pending.step(r); w != nil {
		w.path = path.Clean(r.Text + w.below)
	}
}

func (pending pendingParts) args(r *record.Record) {
	parts, offset := pending.of(r), r.Int("offset")
	if offset == 0 {
		parts.args, parts.argCount, parts.argsSize = "", r.Int("count"), r.Int("size")
	}
	if offset == len(parts.args) && offset < record.MaxArgsChunks*record.ArgsChunkSize {
		parts.args += r.Text
	}
}

func (pending pendingParts) entries(r *record.Record) {
	parts, first := pending.of(r), r.Int("first")
	if first == 0 {
		parts.entries = nil
	}
	if first != len(parts.entries) || first >= freebsd.MaxACLEntries {
		return
	}
	for i := range record.EntriesPerRecord {
		parts.entries = append(parts.entries, r.Entry(i))
	}
}

// file returns the file that the call named. whole is false if the path was cut, or its base folder is unknown.
func (parts *recordParts) file(jail uint64) (file event.File, whole bool) {
	whole = len(parts.path) < record.StringSize-1
	if path.IsAbs(parts.path) {
		return event.File{Path: path.Clean(parts.path), Scope: jail}, whole
	}
	if base := parts.walks[record.BaseWalk].path; base != "" {
		return event.File{Path: path.Join(base, parts.path)}, whole // a walk gives the host's path
	}
	return event.File{Path: parts.path, Scope: jail}, false
}

// program returns what was executed. name is the kernel's short command name, used if no path is known.
func (parts *recordParts) program(name string) event.Program {
	file, whole := parts.file(0)
	image := parts.image
	if image == parts.path {
		image = file.Path
	}
	program := event.Program{Path: file.Path, Image: cmp.Or(parts.walks[record.ImageWalk].path, image, name), Plugin: parts.plugin}
	if parts.path == "" {
		program.Path, whole = program.Image, path.IsAbs(program.Image)
	}

	if parts.argsSize > 0 {
		program.Args = strings.Split(parts.args, record.ArgSeparator)
	}
	allArgs := len(parts.args) == parts.argsSize-1
	// An argument that holds the separator has been split, and a piece of a secret could pass for a harmless word.
	if parts.argCount > 0 && len(program.Args) > parts.argCount {
		program.Args, allArgs = program.Args[:1], false
	}
	program.Truncated = !whole || !allArgs
	return program
}
