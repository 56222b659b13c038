// Package inspect implements event.View: what live processes hold and wait for. It needs no DTrace.
package inspect

import (
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/dtrace/internal/kernel"
)

const initPID = 1

// NewView lists the processes. The view reads the rest as it is asked.
func NewView(host kernel.Host) (event.View, error) {
	all, err := host.Processes()
	if err != nil {
		return nil, err
	}
	v := &view{
		host: host, at: time.Now(), all: all, byPID: make(map[int]kernel.Proc, len(all)),
		lives: map[int]*event.Live{}, tables: map[int][]kernel.File{}, threadLists: map[int][]kernel.Proc{},
	}
	for _, p := range all {
		v.byPID[p.ID.PID] = p
	}
	return v, nil
}

// view caches each answer. The host's own tables bound its size.
type view struct {
	event.EmptyView
	host  kernel.Host
	at    time.Time
	all   []kernel.Proc
	byPID map[int]kernel.Proc

	lives       map[int]*event.Live
	tables      map[int][]kernel.File
	threadLists map[int][]kernel.Proc
	holders     map[event.Object][]event.Holder
}

func memoize[T any](answers map[int]T, pid int, ask func() T) T {
	answer, known := answers[pid]
	if !known {
		answer = ask()
		answers[pid] = answer
	}
	return answer
}

func (v *view) files(pid int) []kernel.File {
	return memoize(v.tables, pid, func() []kernel.File { return v.host.Files(pid) })
}

func (v *view) threads(pid int) []kernel.Proc {
	return memoize(v.threadLists, pid, func() []kernel.Proc { return v.host.Threads(pid) })
}

func (v *view) Process(pid int) *event.Live {
	p, exists := v.byPID[pid]
	if !exists {
		return nil
	}
	return memoize(v.lives, pid, func() *event.Live {
		program, _ := v.host.Describe(p, nil)
		live := &event.Live{ID: p.ID, ParentPID: p.ParentPID, Age: v.at.Sub(p.Started), Program: program, Scope: p.Jail}
		// The kernel overwrites p_oppid when it hands an orphan to a reaper, so only
		// init's children can be recognised as orphans.
		live.Orphan = p.ParentPID == initPID
		switch p.State {
		case kernel.StateStopped:
			live.State = event.Stopped
		case kernel.StateZombie:
			live.State = event.Zombie
		}
		return live
	})
}

func (v *view) Children(pid int) (children []int) {
	for _, p := range v.all {
		if p.ParentPID == pid && p.ID.PID != pid {
			children = append(children, p.ID.PID)
		}
	}
	return children
}

func (v *view) Descriptors(pid int) (descriptors []event.Descriptor) {
	for _, f := range v.files(pid) {
		if d := f.Descriptor(v.byPID[pid].Jail); d.Kind != event.Other {
			descriptors = append(descriptors, d)
		}
	}
	return descriptors
}

func (v *view) holdersWhere(match func(kernel.File, event.Descriptor) bool) (holders []event.Holder) {
	for _, p := range v.all {
		for _, f := range v.files(p.ID.PID) {
			if d := f.Descriptor(p.Jail); match(f, d) {
				holders = append(holders, event.Holder{PID: p.ID.PID, Descriptor: d})
			}
		}
	}
	return holders
}

func (v *view) Holders(object event.Object) []event.Holder {
	if v.holders == nil {
		v.holders = map[event.Object][]event.Holder{}
		for _, h := range v.holdersWhere(func(_ kernel.File, d event.Descriptor) bool { return d.Kind != event.Other }) {
			v.holders[h.Object] = append(v.holders[h.Object], h)
		}
	}
	return slices.Clone(v.holders[object])
}

func (v *view) Bound(address event.Address) []event.Holder {
	return v.holdersWhere(func(_ kernel.File, d event.Descriptor) bool {
		if d.Kind == event.FIFO || d.Address == nil {
			return false
		}
		return d.Address.Scope == address.Scope && d.Address.IP.Port() == address.IP.Port() && d.Address.Path == address.Path
	})
}

func (v *view) Writers(file event.File) []event.Holder {
	if file.Scope != 0 { // sysctl gives the host's paths
		return nil
	}
	return v.holdersWhere(func(f kernel.File, _ event.Descriptor) bool {
		return f.Type == kernel.TypeVnode && f.Mode&event.Write != 0 && f.Path == file.Path
	})
}

var fileNouns = map[int]string{
	kernel.TypeVnode: "files", kernel.TypeSocket: "sockets", kernel.TypeKqueue: "kqueues",
	kernel.TypePipe: event.PipeEnds, kernel.TypeFIFO: event.PipeEnds,
}

func (v *view) OpenFiles(pid int) map[string]int {
	counts := map[string]int{}
	for _, f := range v.files(pid) {
		noun, known := fileNouns[f.Type]
		if !known {
			noun = "others"
		}
		counts[noun]++
	}
	return counts
}
