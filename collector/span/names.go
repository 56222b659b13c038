package span

import "go.opentelemetry.io/otel/attribute"

// The values of Kind.
const (
	KindProcess  = "process"
	KindPipe     = "pipe"
	KindListen   = "listen"
	KindConnect  = "connect"
	KindACL      = "acl"
	KindFinding  = "finding"
	KindWait     = "wait"
	KindActivity = "activity"
)

// The values of JobOutcome.
const (
	OutcomeOK     = "ok"
	OutcomeFailed = "failed"
)

// The names of span events.
const (
	EventExec    = "exec"
	EventGain    = "gain"
	EventRelease = "release"
)

// The comments below become the reference. Attributes that OpenTelemetry defines come from its semconv package.

// Every span also has `process.pid`. One that failed has the error status and
// `error.type`: an errno, a signal, an NTSTATUS name, an exit code or a finding's kind.
const (
	Kind          attribute.Key = "kinspan.kind"                 // process, pipe, listen, connect, acl, wait, finding, or activity for the root that gathers an agent's own doings.
	AgentPID      attribute.Key = "kinspan.agent.pid"            // The agent's pid, an integer.
	SupervisorPID attribute.Key = "kinspan.agent.supervisor.pid" // The process above the agent that only waits for it, or restarts it.
	AgentName     attribute.Key = "kinspan.agent.name"           // Its selector's name, or its program's.
	Adopted       attribute.Key = "kinspan.adopted"              // It was there before tracing began, so the span starts late.
	Unfinished    attribute.Key = "kinspan.unfinished"           // Tracing stopped first.
	Continued     attribute.Key = "kinspan.continued"            // It nears an hour, and goes on in a linked trace.
	Incomplete    attribute.Key = "kinspan.incomplete"           // Events were lost while its job ran.
	Truncated     attribute.Key = "kinspan.truncated"            // A path, an argument or a list was cut.
	Approximate   attribute.Key = "kinspan.approximate"          // A time or a pairing comes from polling.
	Snapshot      attribute.Key = "kinspan.snapshot"             // It is a copy of something that still runs.
	LinkRelation  attribute.Key = "kinspan.link"                 // On a link: parent (in a full trace), previous (hour), original (of a copy) or caller (from `TRACEPARENT`).
)

// A process span lasts from fork to the last thread's exit, with an `exec` event for each
// exec that worked. It also has `process.parent_pid`, `process.executable.path` and `.name` (as last
// executed, links kept), `process.command_args` (`process.command_line` on Windows),
// `process.exit.code`, `process.user.id` (`user.id` for a SID) and `process.user.name`.
const (
	Image           attribute.Key = "kinspan.executable.image" // The binary behind a link or a script.
	ExitSignal      attribute.Key = "kinspan.exit.signal"      // The signal that ended it.
	ExitSenderPID   attribute.Key = "kinspan.exit.sender.pid"  // Who sent that.
	SpawnThread     attribute.Key = "kinspan.spawn.thread.id"  // The parent's thread that started it.
	SpawnConcurrent attribute.Key = "kinspan.spawn.concurrent" // How many siblings were alive at some time beside it.
	ExecFailures    attribute.Key = "kinspan.exec.failures"    // How many execs failed, as in a search of PATH.
	ExecError       attribute.Key = "kinspan.exec.error"       // The most telling errno, if no exec worked afterwards.
	ExecPath        attribute.Key = "kinspan.exec.path"        // The file that gave that errno.
	InternalPipes   attribute.Key = "kinspan.pipe.internal"    // How many pipes it made and never shared.
	WaitingFor      attribute.Key = "kinspan.waiting_for"      // In a snapshot, what it is blocked on.
	Libraries       attribute.Key = "kinspan.libraries"        // On Windows, its third-party DLLs.
	Session         attribute.Key = "kinspan.session.id"       // On Windows, its logon session.
	Integrity       attribute.Key = "kinspan.integrity"        // On Windows, its integrity level.
	AppContainer    attribute.Key = "kinspan.appcontainer"     // On Windows, its AppContainer's SID.
)

// A job's first process has these, where they are known; under `run`, so does the process where an id first appears.
// Its snapshots and findings have the id and the name. A CI job also has OpenTelemetry's `cicd.pipeline.*`.
const (
	JobID      attribute.Key = "kinspan.job.id"      // What its agent knows it by, as a string.
	JobName    attribute.Key = "kinspan.job.name"    // What its operator calls it, which is also its root span's name.
	JobOutcome attribute.Key = "kinspan.job.outcome" // ok or failed, once it has ended.
)

// A process span has these where the OS tells them. They leave out what its children used.
const (
	CPUSeconds   attribute.Key = "kinspan.cpu.seconds"       // Its time on a CPU, in all threads.
	PeakMemory   attribute.Key = "kinspan.memory.peak_bytes" // Its largest resident size; on Windows, the most that it had committed.
	ReadBytes    attribute.Key = "kinspan.io.read_bytes"     // What it took by `read` and its like, from files, pipes and sockets.
	WrittenBytes attribute.Key = "kinspan.io.written_bytes"  // What it gave to `write` and its like.
)

// A process that failed, or lasted past `--hang-after`, has these where something telling was seen.
const (
	Explanation     attribute.Key = "kinspan.explanation"      // What it waited for or failed on, in at most 500 characters. On a job's root, what held up the job.
	FailureCall     attribute.Key = "kinspan.failure.call"     // The system call whose failure tells most.
	FailureErrno    attribute.Key = "kinspan.failure.errno"    // That call's error.
	FailureResource attribute.Key = "kinspan.failure.resource" // Its path or address, unless that could be a secret.
)

// A wait span is a second or more that its process spent at the end of a job's chain of waits.
// Its times come from sampling, and equal waits in a row are one span.
const (
	WaitKind      attribute.Key = "kinspan.wait.kind"       // child, pipe, lock, input, stopped, connect, peer, dns, filesystem, thread, sleep, client, cpu, throttled or retry.
	WaitResource  attribute.Key = "kinspan.wait.resource"   // The file, address, pipe or cgroup.
	WaitHolderPID attribute.Key = "kinspan.wait.holder.pid" // Who could end the wait, if that is known.
)

// A pipe span lasts from creation to the last traced holder's release. It has a `gain` or `release`
// event, with `process.pid`, for each change of hands: the first 64 and the last 64. A FIFO has `file.path`.
const (
	PipeID   attribute.Key = "kinspan.pipe.id"   // A string; the inode on Linux.
	PipeType attribute.Key = "kinspan.pipe.type" // pipe, fifo or socketpair.
	PipeFD   attribute.Key = "kinspan.pipe.fd"   // On an event: the descriptor.
	PipeEnd  attribute.Key = "kinspan.pipe.end"  // On an event: read, write or both.
	PipeHow  attribute.Key = "kinspan.pipe.how"  // On an event: create, inherit, dup, open, receive, close, exec, exit or scan.
)

// A listen span lasts from listen to close, or marks a failed bind. It also has
// `network.transport`, `network.local.address` and `network.local.port`.
const (
	ListenAccepted attribute.Key = "kinspan.listen.accepted" // How many connections it took.
)

// A connect span lasts from the call to its true outcome, which is `ECANCELED` if the process gave
// up first. It also has `network.transport`, `server.address` and `server.port`.
const (
	Count    attribute.Key = "kinspan.count"            // How many identical connects it stands for.
	Optional attribute.Key = "kinspan.connect.optional" // The errno, in place of an error, if libc only tried nscd, syslog or the like.
)

// An acl span marks one write. It also has `file.path`, and `file.mode` for a chmod or
// `file.owner.id` and `file.group.id` for a chown. Each list is cut at 64 entries.
const (
	ACLOperation attribute.Key = "kinspan.acl.operation" // set, remove, set_default, remove_default, chmod or chown.
	ACLEntries   attribute.Key = "kinspan.acl.entries"   // The number of all entries after the write.
	ACLList      attribute.Key = "kinspan.acl.list"      // Those entries.
	ACLAdded     attribute.Key = "kinspan.acl.added"     // Named entries that are new since the list was last seen; all, if it never was.
	ACLRemoved   attribute.Key = "kinspan.acl.removed"   // Named entries that have gone since then.
	ACLBytes     attribute.Key = "kinspan.acl.bytes"     // The list's stored size.
)

// A finding span marks when a cause was found, and has the error status.
// It may have a pipe's `kinspan.pipe.id`, or an ACL's `file.path`.
const (
	FindingKind    attribute.Key = "kinspan.finding.kind"        // The rule.
	FindingID      attribute.Key = "kinspan.finding.id"          // The same for each repeat of a cause.
	FindingMessage attribute.Key = "kinspan.finding.message"     // The cause, with names, pids and paths.
	FindingAdvice  attribute.Key = "kinspan.finding.advice"      // What would mend it.
	FindingVictim  attribute.Key = "kinspan.finding.victim.pid"  // Who suffers.
	FindingCulprit attribute.Key = "kinspan.finding.culprit.pid" // Who is to blame, if a process is.
	FindingStage   attribute.Key = "kinspan.finding.stage"       // For plugin_stall: exec, listen or connect. For job_stalled: the kind of wait.
)
