package win

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/etw/internal/pipes"
)

var queryObject = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtQueryObject")

const (
	// probePatience is how long a question about a handle may take before its object counts as busy.
	probePatience = 50 * time.Millisecond
	// freshPatience is a further wait, shared by a scan whose answer will be acted on. A loaded host is slow, not blocked.
	freshPatience = 400 * time.Millisecond
	// maxBlockedProbes bounds the threads that wait behind other processes' reads.
	maxBlockedProbes = 256
	maxFileHandles   = 65_536
)

// Pipes finds the one-way pipes that some processes hold. Unless fresh is set, it asks about each handle only once.
func (h *Host) Pipes(of []event.ID, fresh bool) ([]pipes.Holder, error) {
	h.pipesLock.Lock()
	defer h.pipesLock.Unlock()
	processes := map[int]windows.Handle{}
	for _, id := range of {
		if _, opened := processes[id.PID]; !opened {
			if process, ok := open(id, windows.PROCESS_DUP_HANDLE); ok {
				defer windows.Close(process)
				processes[id.PID] = process
			}
		}
	}
	scanned := func(pid int) bool { return processes[pid] != 0 }
	files, alive, err := h.prober.oneWayFiles(scanned)
	if err != nil {
		return nil, fmt.Errorf("list the handles: %w", err)
	}
	return h.pipes.Update(h.prober.pipesAmong(files, processes, fresh), scanned, func(pid int) bool { return alive[pid] }), nil
}

// LastHolders lists the processes that held a pipe when they were last scanned.
func (h *Host) LastHolders(pipe event.Object) []int {
	h.pipesLock.Lock()
	defer h.pipesLock.Unlock()
	return h.pipes.Holders(pipe)
}

// prober tells pipes from other files, by asking about a copy of each handle.
type prober struct {
	buffer answer
	// fileType is the index of the object type File, which differs between builds.
	fileType uint16
	probes   map[handleEntry]*probe
	blocked  atomic.Int32
}

func (p *prober) oneWayFiles(of func(pid int) bool) (files []handleEntry, alive map[int]bool, err error) {
	var sample windows.Handle
	if p.fileType == 0 {
		if sample, err = windows.Open("NUL", windows.O_RDONLY, 0); err != nil {
			return nil, nil, err
		}
		defer windows.Close(sample)
	}
	if p.buffer, err = querySystem(windows.SystemExtendedHandleInformation, p.buffer); err != nil {
		return nil, nil, err
	}
	list := (*handleList)(p.buffer.pointer())
	all := entries[handleEntry](p.buffer, unsafe.Offsetof(list.Handles), int(list.NumberOfHandles))
	if sample != 0 {
		self := uintptr(os.Getpid())
		if i := slices.IndexFunc(all, func(e handleEntry) bool { return e.PID == self && e.HandleValue == uintptr(sample) }); i >= 0 {
			p.fileType = all[i].ObjectTypeIndex
		}
	}
	alive = map[int]bool{}
	var wanted bool
	for i, e := range all {
		if i == 0 || e.PID != all[i-1].PID {
			alive[int(e.PID)], wanted = true, of(int(e.PID))
		}
		if wanted && e.ObjectTypeIndex == p.fileType && e.end() != 0 && len(files) < maxFileHandles {
			files = append(files, e)
		}
	}
	return files, alive, nil
}

// end is 0 for a handle that can do both, as a socket's can, or neither.
func (e handleEntry) end() event.End {
	switch e.GrantedAccess & (windows.FILE_READ_DATA | windows.FILE_WRITE_DATA) {
	case windows.FILE_READ_DATA:
		return event.Read
	case windows.FILE_WRITE_DATA:
		return event.Write
	default:
		return 0
	}
}

func (p *prober) pipesAmong(files []handleEntry, processes map[int]windows.Handle, fresh bool) (found []pipes.Handle) {
	probes := make(map[handleEntry]*probe, len(files))
	for e, earlier := range p.probes {
		if !earlier.finished() { // a second would only queue behind it
			probes[e] = earlier
		}
	}
	var started []*probe
	for _, e := range files {
		// Without an address, nothing shows that a handle is still the same.
		if earlier := p.probes[e]; probes[e] == nil && earlier != nil && !fresh && e.Object != 0 {
			probes[e] = earlier
		} else if probes[e] == nil {
			probes[e] = p.start(processes[int(e.PID)], e)
			started = append(started, probes[e])
		}
	}
	if fresh {
		await(freshPatience, started...)
	}
	for _, e := range files {
		if each := probes[e]; each.isPipe.Load() {
			h := pipes.Handle{PID: int(e.PID), Value: int(e.HandleValue), Object: uint64(e.Object), End: e.end(), Busy: !each.finished()}
			if !h.Busy {
				h.Name, h.Creator = each.name, int(each.creator)
			}
			found = append(found, h)
		}
	}
	p.probes = probes
	return found
}

// probe is the questions about one handle. Windows lets one call at a time use a
// synchronous file, so they wait for as long as its owner's read does. The copy
// is closed as they return, and so never outlasts the owner's own use of the end.
type probe struct {
	isPipe atomic.Bool
	done   chan struct{}
	// These may be read once it is done.
	name    string
	creator uint32
}

func (p *probe) finished() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *prober) start(process windows.Handle, e handleEntry) *probe {
	each := &probe{done: make(chan struct{})}
	var duplicate windows.Handle
	if p.blocked.Load() >= maxBlockedProbes ||
		windows.DuplicateHandle(process, windows.Handle(e.HandleValue), windows.CurrentProcess(), &duplicate, 0, false, windows.DUPLICATE_SAME_ACCESS) != nil {
		close(each.done)
		return each
	}
	p.blocked.Add(1)
	go func() {
		each.ask(duplicate)
		_ = windows.CloseHandle(duplicate)
		p.blocked.Add(-1)
		close(each.done)
	}()
	await(probePatience, each)
	return each
}

func await(patience time.Duration, probes ...*probe) {
	deadline := time.After(patience)
	for _, each := range probes {
		select {
		case <-each.done:
		case <-deadline:
			return
		}
	}
}

func (p *probe) ask(handle windows.Handle) {
	if kind, _ := windows.GetFileType(handle); kind != windows.FILE_TYPE_PIPE {
		return
	}
	p.isPipe.Store(true)
	_ = windows.GetNamedPipeServerProcessId(handle, &p.creator)
	buffer := newAnswer(1024)
	if status, _, _ := queryObject.Call(uintptr(handle), objectName, uintptr(buffer.pointer()), uintptr(len(buffer)), 0); status == 0 {
		p.name = strings.TrimPrefix(strings.TrimPrefix(buffer.text(*(*unicodeString)(buffer.pointer())), `\Device\NamedPipe`), `\`)
	}
}
