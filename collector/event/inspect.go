package event

import (
	"io/fs"
	"time"
)

// Inspector asks a live OS how things stand. It never opens or holds a
// process's pipe for longer than it takes to identify it.
type Inspector interface {
	// Look returns a fresh view, for one goroutine. A slow one may still be in use after the collector has stopped.
	Look() (View, error)
}

// View is one look at the host. It reads only what it is asked for, may block,
// and gives the same answer when asked again. What has gone, or can't be known
// on this OS, comes back empty, so an empty answer alone proves nothing. The exception
// is Process, which every OS answers, and only a bare EmptyView does not.
type View interface {
	// Process returns nil if there is no such process. A zombie still counts as a process.
	Process(pid int) *Live
	Children(pid int) []int
	// Waits is what the process's threads are blocked on.
	Waits(pid int) []Wait
	// Descriptors are the process's pipes, FIFOs, socket pairs and listeners.
	Descriptors(pid int) []Descriptor
	// Expect names objects that Holders or Flow will be asked about, so that they can be read together.
	Expect([]Object)
	// Holders returns every descriptor on the host that refers to the object.
	Holders(Object) []Holder
	// Flow is the state of the data in a pipe, or on its way out of half a socket pair.
	// For a listener, Written counts the connections that wait to be accepted.
	Flow(Object) Flow
	// Bound are the sockets in the address's scope that have its port, or its
	// path. Each has an Address; one that doesn't listen is of Kind Other.
	Bound(Address) []Holder
	// OpenFiles counts all of a process's descriptors by a plural noun, such as "sockets" or PipeEnds.
	OpenFiles(pid int) map[string]int
	// Libraries returns the libraries of a process that a Load event would report.
	Libraries(pid int) []string
	// File examines a file from inside its scope. It returns nil if that can't be reached.
	File(File) *FileInfo
	// Writers returns the processes that have the file open for writing.
	Writers(File) []Holder
	// ACL is a file's ACL or, with inherited set, the ACL that a folder gives to new files. It is nil if it can't be read.
	ACL(file File, inherited bool) *ACL
	// Err is set once the OS has failed to answer. From then on, empty no longer means absent.
	Err() error
}

// PipeEnds is the key under which OpenFiles counts pipes, which the collector may have counted already from events.
const PipeEnds = "pipe ends"

// ZombieLister is a View that can pick out exited children without describing each child.
type ZombieLister interface {
	ChildrenBy(pid int) (living, zombies []int)
}

// Focuser is a View that can make its cost follow a job, and not the host.
type Focuser interface {
	// Focus returns a view that seeks holders first among the given processes and their relatives.
	// Unless it is thorough, it searches no further.
	Focus(pids []int, thorough bool) FocusedView
}

// FocusedView is what a Focuser returns.
type FocusedView interface {
	View
	// EndHolders is like Holders, but only for the end that can Read, or Write, which may be cheaper to find.
	EndHolders(Object, End) []Holder
	// StdinAtEOF names a process's standard input, if that is its only descriptor at end-of-file.
	StdinAtEOF(pid int) string
	// ProcessOf returns the process that a thread belongs to, or 0.
	ProcessOf(thread int) int
	// Skipped reports whether something was left unread, to keep within a limit.
	Skipped() bool
}

// Intrusive is an Inspector whose looks may cost the traced processes something.
// It is then used only when there is a specific reason to look.
type Intrusive interface {
	IsIntrusive() bool
}

// FullLister is a View that can find all that is full on the host for less than it takes to ask about each.
//
// Deprecated: The collector asks only about the pipes that a writer is blocked on.
type FullLister interface {
	Full() map[Object]Flow
}

// Live is a process as it is now.
type Live struct {
	ID        ID
	ParentPID int
	// Orphan is set when the parent is not the process that started it.
	Orphan bool
	Age    time.Duration
	State  RunState
	// Program is not redacted.
	Program Program
	// Scope is the File.Scope of the paths that the process uses.
	Scope uint64
	// Stop is why the process is Stopped, where the OS tells.
	Stop Stop
	// Activity is nil where the OS can't tell.
	Activity *Activity
}

// Stop is what has stopped a process. At most one field is set.
type Stop struct {
	Signal    string
	TracerPID int
	Frozen    bool
}

// RunState is whether a process can run.
type RunState uint8

// Alive covers running and sleeping alike; View.Waits tells them apart.
const (
	Alive RunState = iota
	Stopped
	Zombie
)

// Holder is one descriptor of one process.
type Holder struct {
	PID int
	Descriptor
}

// Flow is the state of a pipe's buffer.
type Flow struct {
	Full bool
	// Tapped is set if some data is known to have been read from the pipe.
	Tapped bool
	// Written and Drained change whenever data goes in and comes out. Their units are the source's own.
	Written, Drained uint64
	// Unread counts the bytes that wait in a pipe, where the OS tells.
	Unread int
}

// FileInfo is what explains a failure to execute a file.
type FileInfo struct {
	Exists bool
	Mode   fs.FileMode
	// Head is the first few kilobytes of a regular file.
	Head []byte
	// NoExecMount is the mount point, if the mount forbids execution.
	NoExecMount string
	// ClosedFolder is a folder on the way that only its owner or group may enter.
	ClosedFolder string
	// Dangling is where the path leads, if it is a symbolic link to nothing.
	Dangling string
	// MayHaveGone is set if the file is absent from a folder that has just changed.
	MayHaveGone bool
}

// EmptyView is a View that sees nothing. Embed it to answer only some questions.
type EmptyView struct{}

func (EmptyView) Process(int) *Live            { return nil }
func (EmptyView) Children(int) []int           { return nil }
func (EmptyView) Waits(int) []Wait             { return nil }
func (EmptyView) Descriptors(int) []Descriptor { return nil }
func (EmptyView) Expect([]Object)              {}
func (EmptyView) Holders(Object) []Holder      { return nil }
func (EmptyView) Flow(Object) Flow             { return Flow{} }
func (EmptyView) Bound(Address) []Holder       { return nil }
func (EmptyView) OpenFiles(int) map[string]int { return nil }
func (EmptyView) Libraries(int) []string       { return nil }
func (EmptyView) File(File) *FileInfo          { return nil }
func (EmptyView) Writers(File) []Holder        { return nil }
func (EmptyView) ACL(File, bool) *ACL          { return nil }
func (EmptyView) Err() error                   { return nil }
