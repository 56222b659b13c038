package dtrace

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/kinspan/kinspan/collector/event"
)

var errUnknownABI = errors.New("the kernel's process records have an unknown layout: kinspan supports FreeBSD 13 and later on amd64")

// Offsets in struct kinfo_proc on amd64, from sys/user.h.
const (
	kinfoProcSize = 1088

	kiWchan   = 64
	kiPID     = 72
	kiPPID    = 76
	kiUID     = 168
	kiRuntime = 328
	kiStart   = 336
	kiFlag    = 368
	kiStat    = 388
	kiWmesg   = 411
	kiComm    = 447
	kiJID     = 592
	kiTID     = 600

	wmesgSize = 9
	commSize  = 20
)

// From sys/proc.h.
const (
	statStopped = 4
	statZombie  = 5

	flagKernel  = 0x4
	flagExiting = 0x2000
)

// kinfoProc is a process, or one of its threads.
type kinfoProc struct {
	// id.Start is in microseconds since boot, as the script prints it.
	id             event.ID
	started        time.Time
	parent, thread int
	uid            uint32
	jail           uint64
	stat           byte
	flags          uint64
	command        string
	// A sleeping thread has a word for why, and the address that it will be woken on.
	waitMessage string
	waitChannel uint64
	runtime     uint64
}

func int32At(raw []byte, offset int) int     { return int(int32(binary.LittleEndian.Uint32(raw[offset:]))) }
func uint64At(raw []byte, offset int) uint64 { return binary.LittleEndian.Uint64(raw[offset:]) }

func parseKinfoProcs(raw []byte, boot time.Time) (all []kinfoProc, err error) {
	for ; len(raw) > 0; raw = raw[kinfoProcSize:] {
		if len(raw) < kinfoProcSize || int32At(raw, 0) != kinfoProcSize {
			return nil, errUnknownABI
		}
		started := timeval(raw[kiStart:])
		all = append(all, kinfoProc{
			id: event.ID{PID: int32At(raw, kiPID), Start: uint64(started.Sub(boot).Microseconds())}, started: started,
			parent: int32At(raw, kiPPID), thread: int32At(raw, kiTID), uid: uint32(int32At(raw, kiUID)), jail: uint64(int32At(raw, kiJID)),
			stat: raw[kiStat], flags: uint64At(raw, kiFlag), command: cString(raw[kiComm:][:commSize]),
			waitMessage: cString(raw[kiWmesg:][:wmesgSize]), waitChannel: uint64At(raw, kiWchan), runtime: uint64At(raw, kiRuntime),
		})
	}
	return all, nil
}

// traceable is false for the kernel's own processes, and for one whose exit probe may have fired.
func (p kinfoProc) traceable() bool {
	return p.stat != statZombie && p.flags&(flagKernel|flagExiting) == 0
}

// Offsets in struct kinfo_file. Records are packed: each ends with its path.
const (
	kfType  = 4
	kfFD    = 8
	kfFlags = 16
	kfPath  = 368

	kfSockType    = 40
	kfSockLocal   = 48
	kfSockPeer    = 176
	kfSockPCB     = 304
	kfSockUnpconn = 320

	kfPipeAddress = 304
	kfPipePeer    = 312
	kfPipeCount   = 320

	sockaddrStorageSize = 128
	kfFlagNonBlocking   = 0x20
)

// The values of kf_type, and of a socket's type.
const (
	typeVnode  = 1
	typeSocket = 2
	typePipe   = 3
	typeFIFO   = 4
	typeKqueue = 5

	socketStream  = 1
	socketPackets = 5
)

// kinfoFile is one descriptor.
type kinfoFile struct {
	fd, fileType int
	mode         event.End
	nonBlocking  bool
	path         string
	// address and peer are those of a pipe's two ends, or of two sockets' control blocks.
	address, peer uint64
	// buffered is what waits to be read from this end of a pipe.
	buffered uint64
	// local and remote are set for a socket that can connect.
	local, remote event.Address
}

// parseKinfoFiles leaves out what is no descriptor, such as the working directory, and stops at a damaged record.
func parseKinfoFiles(raw []byte) (all []kinfoFile) {
	for len(raw) > kfPath {
		size := int32At(raw, 0)
		if size <= kfPath || size > len(raw) {
			break
		}
		if f := parseKinfoFile(raw[:size]); f.fd >= 0 {
			all = append(all, f)
		}
		raw = raw[size:]
	}
	return all
}

func parseKinfoFile(raw []byte) kinfoFile {
	f := kinfoFile{fd: int32At(raw, kfFD), fileType: int32At(raw, kfType), mode: event.End(raw[kfFlags]) & (event.Read | event.Write)}
	f.nonBlocking = raw[kfFlags]&kfFlagNonBlocking != 0
	switch socketType := int32At(raw, kfSockType); {
	case f.fileType == typePipe:
		f.address, f.peer, f.buffered = uint64At(raw, kfPipeAddress), uint64At(raw, kfPipePeer), uint64(int32At(raw, kfPipeCount))
	case f.fileType != typeSocket:
		f.path = cString(raw[kfPath:])
	case socketType == socketStream || socketType == socketPackets:
		f.address, f.peer = uint64At(raw, kfSockPCB), uint64At(raw, kfSockUnpconn)
		f.local, _ = parseSockaddr(raw[kfSockLocal:][:sockaddrStorageSize], 0)
		f.remote, _ = parseSockaddr(raw[kfSockPeer:][:sockaddrStorageSize], 0)
	}
	return f
}

func isNamed(a event.Address) bool { return a.IP.Port() != 0 || a.Path != "" }

// descriptor has an Object for every stream socket, even one of Kind Other.
func (f kinfoFile) descriptor(jail uint64) event.Descriptor {
	d := event.Descriptor{FD: f.fd, End: event.Read | event.Write, Object: event.Object{Number: f.address}}
	switch {
	case f.fileType == typeFIFO:
		return fifoDescriptor(f.fd, int(f.mode), f.path)
	case f.fileType == typePipe:
		// Both ends lie in one allocation, the one for reading first.
		d.Kind, d.End = event.Pipe, event.Read
		if f.peer != 0 && f.peer < f.address {
			d.End, d.Object.Number = event.Write, f.peer
		}
	case isNamed(f.local):
		d.Address = &event.Address{IP: f.local.IP, Path: f.local.Path, Scope: jail}
		// The record doesn't say whether a socket listens. One with a name and no peer nearly always does.
		if f.peer == 0 && !isNamed(f.remote) {
			d.Kind = event.Listener
		}
	case f.peer != 0 && !isNamed(f.remote):
		d.Kind, d.Peer.Number = event.SocketPair, f.peer
	}
	return d
}
