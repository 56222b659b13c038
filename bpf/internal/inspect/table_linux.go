package inspect

import (
	"bufio"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"unsafe"

	"github.com/kinspan/kinspan/bpf/internal/gen"
	"github.com/kinspan/kinspan/bpf/internal/iterator"
	"github.com/kinspan/kinspan/bpf/internal/proc"
	"github.com/kinspan/kinspan/bpf/internal/record"
	"github.com/kinspan/kinspan/collector/event"
)

func holderOf(f *record.OpenFile) event.Holder {
	h := event.Holder{PID: f.PID(), Descriptor: f.AsDescriptor()}
	if f.Socket != nil && h.Kind != event.SocketPair {
		h.Address = new(f.Local())
	} else if h.Kind == event.FIFO {
		h.Address = &event.Address{Path: proc.FDTarget(h.PID, h.FD)}
	}
	return h
}

func holdersOf(files []*record.OpenFile) (holders []event.Holder) {
	for _, f := range files {
		holders = append(holders, holderOf(f))
	}
	return holders
}

func listFiles(it *iterator.Iterator, pid int, found func(*record.OpenFile) error) error {
	// Once a leader has exited, each of its threads lists the same table.
	listed := map[[2]int]bool{}
	return it.Run(pid, func(output *bufio.Reader) error {
		f := new(record.OpenFile)
		err := iterator.ReadRecord(output, &f.InspectLiveFile)
		if f.IsSocket != 0 {
			f.Socket = new(gen.InspectLiveSocket)
			err = iterator.ReadRecord(output, f.Socket)
		}
		slot := [2]int{f.PID(), f.FD()}
		if err != nil || listed[slot] {
			return err
		}
		listed[slot] = true
		return found(f)
	})
}

func (l *look) chargeFor(f *record.OpenFile) error {
	const indexes = 64 // its share of the maps that lead to it
	if f.Socket != nil {
		return l.charge(indexes + unsafe.Sizeof(*f) + unsafe.Sizeof(*f.Socket))
	}
	return l.charge(indexes + unsafe.Sizeof(*f))
}

// table returns a process's pipes, sockets and locked files.
func (v *view) table(pid int) []*record.OpenFile {
	if _, loaded := v.tables[pid]; loaded || v.process(pid) == nil {
		return v.tables[pid]
	}
	if v.bytes > maxLookBytes {
		v.fail(errTooLarge)
		return nil
	}
	tables := map[int][]*record.OpenFile{pid: nil}
	keep := func(f *record.OpenFile) error {
		tables[f.PID()] = append(tables[f.PID()], f)
		return v.chargeFor(f)
	}
	var err error
	if v.inspector.iterators.Files.CanBind() {
		err = listFiles(v.inspector.iterators.Files, pid, keep)
	} else {
		err = v.inspector.search(wanted{tgids: v.batchAround(pid, tables)}, keep)
	}
	v.fail(err)
	if errors.Is(err, errTooLarge) { // part of a table would be mistaken for all of it
		return nil
	}
	for holder, files := range tables {
		slices.SortFunc(files, func(a, b *record.OpenFile) int { return cmp.Compare(a.FD(), b.FD()) })
		v.tables[holder] = files
		for _, f := range files {
			if inode := f.Descriptor.Inode; !v.searched[inode] {
				v.byInode[inode] = append(v.byInode[inode], f)
			}
		}
	}
	return v.tables[pid]
}

// After maxTableBatches, all tables are read at once, or a thousand orphans would each cost a pass.
const maxTableBatches = 8

// batchAround is for a kernel on which reading any table costs a pass over the host. It adds to tables the
// processes that tend to be asked for next, and returns the kernel's tgids for the whole batch.
func (v *view) batchAround(pid int, tables map[int][]*record.OpenFile) (tgids []uint32) {
	next := append([]int{pid}, v.near...)
	v.tableBatches++
	if v.tableBatches > maxTableBatches {
		next = slices.AppendSeq(next, maps.Keys(v.processes))
	}
	taken := map[int]bool{}
	for ; len(next) > 0; next = next[1:] {
		member := next[0]
		if _, loaded := v.tables[member]; !loaded && !taken[member] && v.process(member) != nil {
			taken[member], tables[member] = true, nil
			tgids, next = append(tgids, v.process(member).Tgid), append(next, v.Children(member)...)
		}
	}
	return tgids
}

// fileAt returns nil unless the descriptor is in the process's table.
func (v *view) fileAt(pid, fd int) *record.OpenFile {
	table := v.table(pid)
	if i, found := slices.BinarySearchFunc(table, fd, func(f *record.OpenFile, fd int) int { return cmp.Compare(f.FD(), fd) }); found {
		return table[i]
	}
	return nil
}

func (v *view) Descriptors(pid int) (descriptors []event.Descriptor) {
	for _, f := range v.table(pid) {
		if f.AsDescriptor().Kind != event.Other {
			descriptors = append(descriptors, holderOf(f).Descriptor)
		}
	}
	return descriptors
}

func (v *view) Descriptor(pid, fd int) (event.Descriptor, bool) {
	f := v.fileAt(pid, fd)
	if f == nil || f.AsDescriptor().Kind == event.Other {
		return event.Descriptor{}, false
	}
	return holderOf(f).Descriptor, true
}

func (v *view) Flow(object event.Object) event.Flow {
	is := func(f *record.OpenFile) bool { return f.Is(object) }
	files := v.byInode[object.Number]
	if !slices.ContainsFunc(files, is) {
		files = v.withInode(object.Number)
	}
	i := slices.IndexFunc(files, is)
	if i < 0 {
		return event.Flow{}
	}
	f := files[i]
	return event.Flow{Full: f.Full != 0, Tapped: f.Tapped != 0, Written: f.Written, Drained: f.Drained, Unread: int(f.Unread)}
}

func (v *view) OpenFiles(pid int) map[string]int {
	targets := proc.FDTargets(pid)
	counts := map[string]int{}
	for _, target := range targets {
		switch kind, detail, _ := strings.Cut(target, ":"); kind {
		case "":
		case "pipe":
			counts[event.PipeEnds]++
		case "socket":
			counts["sockets"]++
		case "anon_inode":
			counts[strings.Trim(detail, "[]")+" descriptors"]++
		default:
			counts["opens of "+kind]++
		}
	}
	// A file is named only if it has a quarter of the descriptors.
	for name, count := range counts {
		if strings.HasPrefix(name, "opens of ") && count*4 < len(targets) {
			delete(counts, name)
			counts["files"] += count
		}
	}
	return counts
}
