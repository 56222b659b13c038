package span

import "go.opentelemetry.io/otel/attribute"

// The values of Kind.
const (
	KindProcess = "process"
	KindPipe    = "pipe"
	KindListen  = "listen"
	KindConnect = "connect"
	KindACL     = "acl"
	KindFinding = "finding"
)

// The names of span events.
const (
	EventExec    = "exec"
	EventGain    = "gain"
	EventRelease = "release"
)

// Attributes of any span. Those that OpenTelemetry defines come from its semconv package.
const (
	Kind      attribute.Key = "kinspan.kind"
	AgentPID  attribute.Key = "kinspan.agent.pid"
	AgentName attribute.Key = "kinspan.agent.name"
	// Adopted: it was there before tracing began, so the span starts late.
	Adopted attribute.Key = "kinspan.adopted"
	// Unfinished: tracing stopped first.
	Unfinished attribute.Key = "kinspan.unfinished"
	// Continued: it goes on in a linked trace.
	Continued attribute.Key = "kinspan.continued"
	// Incomplete: events were lost while its job ran.
	Incomplete attribute.Key = "kinspan.incomplete"
	// Truncated: a path, an argument or a list was cut.
	Truncated attribute.Key = "kinspan.truncated"
	// Approximate: a time or a pairing comes from polling.
	Approximate attribute.Key = "kinspan.approximate"
	// Count: how many identical operations the span stands for.
	Count attribute.Key = "kinspan.count"
	// Snapshot: a copy of something that is still running.
	Snapshot attribute.Key = "kinspan.snapshot"
	// LinkRelation is a link's Relation.
	LinkRelation attribute.Key = "kinspan.link"
)

// Attributes of a process span.
const (
	Image           attribute.Key = "kinspan.executable.image"
	ExitSignal      attribute.Key = "kinspan.exit.signal"
	ExitSenderPID   attribute.Key = "kinspan.exit.sender.pid"
	SpawnThread     attribute.Key = "kinspan.spawn.thread.id"
	SpawnConcurrent attribute.Key = "kinspan.spawn.concurrent"
	ExecFailures    attribute.Key = "kinspan.exec.failures"
	ExecError       attribute.Key = "kinspan.exec.error"
	ExecPath        attribute.Key = "kinspan.exec.path"
	InternalPipes   attribute.Key = "kinspan.pipe.internal"
	WaitingFor      attribute.Key = "kinspan.waiting_for"
	Libraries       attribute.Key = "kinspan.libraries"
	Session         attribute.Key = "kinspan.session.id"
	Integrity       attribute.Key = "kinspan.integrity"
	AppContainer    attribute.Key = "kinspan.appcontainer"
)

// Attributes of a pipe span, and of its gain and release events, which also have process.pid.
const (
	PipeID   attribute.Key = "kinspan.pipe.id"
	PipeType attribute.Key = "kinspan.pipe.type"
	PipeFD   attribute.Key = "kinspan.pipe.fd"
	PipeEnd  attribute.Key = "kinspan.pipe.end"
	PipeHow  attribute.Key = "kinspan.pipe.how"
)

// ListenAccepted is how many connections a listener took.
const ListenAccepted attribute.Key = "kinspan.listen.accepted"

// Attributes of an acl span.
const (
	ACLOperation attribute.Key = "kinspan.acl.operation"
	// ACLEntries is the number of all entries after the write, and ACLList their text.
	ACLEntries attribute.Key = "kinspan.acl.entries"
	ACLList    attribute.Key = "kinspan.acl.list"
	ACLAdded   attribute.Key = "kinspan.acl.added"
	ACLRemoved attribute.Key = "kinspan.acl.removed"
	ACLBytes   attribute.Key = "kinspan.acl.bytes"
)

// Attributes of a finding span.
const (
	FindingKind    attribute.Key = "kinspan.finding.kind"
	FindingID      attribute.Key = "kinspan.finding.id"
	FindingMessage attribute.Key = "kinspan.finding.message"
	FindingAdvice  attribute.Key = "kinspan.finding.advice"
	FindingVictim  attribute.Key = "kinspan.finding.victim.pid"
	FindingCulprit attribute.Key = "kinspan.finding.culprit.pid"
	FindingStage   attribute.Key = "kinspan.finding.stage"
)
