package timeline

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters/internal/forest"
)

// maxEvidence is how many rows of one sort a finding brings. The latest are kept.
const maxEvidence = 50

var pidInMessage = regexp.MustCompile(` \((\d+)\)`)

// evidenceIndex finds the rows that support a finding. They need not be near the
// victim's row, since an agent's own rows are in other traces.
type evidenceIndex struct {
	*table
	// byOwner has the rows of each process's own activity, and of its children.
	byOwner map[onHost[int64]][]rowIndex
	// byResource has each address's listeners, and each file's ACL writes and the processes that it refused.
	byResource map[onHost[string]][]rowIndex
}

func newEvidenceIndex(t *table) evidenceIndex {
	e := evidenceIndex{t, map[onHost[int64]][]rowIndex{}, map[onHost[string]][]rowIndex{}}
	for index, s := range t.sources {
		if s == nil {
			continue
		}
		owner := processOf(s)
		switch kindOf(s) {
		case span.KindProcess:
			owner.id = s.Attributes.Int(semconv.ProcessParentPIDKey)
			if s.Attributes.Text(span.FailureErrno) == "EACCES" {
				file := onHost[string]{owner.host, s.Attributes.Text(span.FailureResource)}
				e.byResource[file] = append(e.byResource[file], rowIndex(index))
			}
		case span.KindListen, span.KindACL:
			e.byResource[resourceOf(s)] = append(e.byResource[resourceOf(s)], rowIndex(index))
		}
		e.byOwner[owner] = append(e.byOwner[owner], rowIndex(index))
	}
	return e
}

// resourceOf is the port, socket or file that a span is about.
func resourceOf(s *span.Span) onHost[string] {
	a := s.Attributes
	if port := cmp.Or(a.Int(semconv.ServerPortKey), a.Int(semconv.NetworkLocalPortKey)); port != 0 {
		return onHost[string]{hostOf(s), strconv.FormatInt(port, 10)}
	}
	return onHost[string]{hostOf(s), cmp.Or(a.Text(semconv.FilePathKey), a.Text(semconv.ServerAddressKey), a.Text(semconv.NetworkLocalAddressKey))}
}

// of returns the evidence for a finding, in the page's order.
func (e evidenceIndex) of(found *span.Span) (rows []rowIndex) {
	host, at := hostOf(found), instantOf(found.End)
	victim := onHost[int64]{host, found.Attributes.Int(span.FindingVictim)}
	culprit := onHost[int64]{host, found.Attributes.Int(span.FindingCulprit)}
	failed := func(s *span.Span) bool { return s.Failed }
	mentioned := e.mentionedIn(found, victim.id, culprit.id)

	switch found.Attributes.Text(span.FindingKind) {
	case "connect_mismatch":
		rows = e.withListeners(e.owned(victim, span.KindConnect, at, failed), at)
	case "bind_conflict":
		rows = e.withListeners(e.owned(victim, span.KindListen, at, failed), at)
	case "job_stalled":
		rows = e.owned(victim, span.KindConnect, at, failed)
	case "plugin_stall":
		rows = e.owned(culprit, span.KindListen, at, func(*span.Span) bool { return true })
	case "acl_masked", "acl_growth":
		rows = e.aclRows(victim, at, isOnFileOf(found))
	case "zombies":
		// The message names the oldest zombie, so any child that exited before it was reaped.
		var since instant
		if len(mentioned) > 0 {
			since = e.rows[mentioned[0]].End
		}
		rows = e.owned(victim, span.KindProcess, at, func(s *span.Span) bool {
			return !forest.IsCopy(s) && since <= instantOf(s.End) && instantOf(s.End) <= at
		})
	}
	rows = append(rows, mentioned...)
	slices.Sort(rows)
	return slices.Compact(rows)
}

// mentionedIn returns the processes that a finding's message names, in its order. No attribute lists them.
func (e evidenceIndex) mentionedIn(found *span.Span, except ...int64) (rows []rowIndex) {
	for _, match := range pidInMessage.FindAllStringSubmatch(found.Attributes.Text(span.FindingMessage), maxEvidence) {
		pid, _ := strconv.ParseInt(match[1], 10, 64) // one that overflows has no row
		if index := e.processes.find(hostOf(found), pid, instantOf(found.End)); index != noRow && !slices.Contains(except, pid) {
			rows = append(rows, index)
		}
	}
	return rows
}

// isOnFileOf returns a test of whether a span is about a finding's file.
func isOnFileOf(found *span.Span) func(*span.Span) bool {
	if path := found.Attributes.Text(semconv.FilePathKey); path != "" {
		return func(s *span.Span) bool { return resourceOf(s).id == path }
	}
	// Earlier releases have the path only in the message.
	message := found.Attributes.Text(span.FindingMessage)
	return func(s *span.Span) bool { return strings.Contains(message, span.Printable(resourceOf(s).id)) }
}

// aclRows returns the writes to the ACL of a file that writer wrote, and the processes that the file then refused.
func (e evidenceIndex) aclRows(writer onHost[int64], at instant, isOnFile func(*span.Span) bool) []rowIndex {
	writes := e.owned(writer, span.KindACL, at, isOnFile)
	if len(writes) == 0 {
		return nil
	}
	// Take the longest path, since in a message a folder's path also matches inside its files' paths.
	write := slices.MaxFunc(writes, func(a, b rowIndex) int { return len(resourceOf(e.sources[a]).id) - len(resourceOf(e.sources[b]).id) })
	onFile, written := e.byResource[resourceOf(e.sources[write])], e.sources[write].Start
	return append(e.latest(onFile, span.KindACL, at, isOnFile),
		e.latest(onFile, span.KindProcess, math.MaxInt64, func(s *span.Span) bool { return s.End.After(written) })...)
}

// owned leaves out what an earlier holder of the pid did.
func (e evidenceIndex) owned(owner onHost[int64], kind string, at instant, wanted func(*span.Span) bool) []rowIndex {
	process := e.processes.find(owner.host, owner.id, at)
	return e.latest(e.byOwner[owner], kind, at, func(s *span.Span) bool {
		then := e.processes.find(owner.host, owner.id, instantOf(s.Start))
		return (then == process || then == noRow) && wanted(s)
	})
}

// withListeners adds whatever listened on the same port, at or after each attempt.
func (e evidenceIndex) withListeners(attempts []rowIndex, at instant) []rowIndex {
	rows, seen := slices.Clone(attempts), map[onHost[string]]bool{}
	for _, index := range attempts {
		if attempt := e.sources[index]; !seen[resourceOf(attempt)] {
			seen[resourceOf(attempt)] = true
			rows = append(rows, e.latest(e.byResource[resourceOf(attempt)], span.KindListen, at, func(s *span.Span) bool {
				return !s.Failed && !s.End.Before(attempt.Start)
			})...)
		}
	}
	return rows
}

// latest returns the wanted rows of a kind that had begun by some time, oldest first.
func (e evidenceIndex) latest(among []rowIndex, kind string, at instant, wanted func(*span.Span) bool) (rows []rowIndex) {
	for _, index := range among {
		if r := &e.rows[index]; r.Kind == kind && r.Start <= at && wanted(e.sources[index]) {
			rows = append(rows, index)
		}
	}
	slices.SortStableFunc(rows, func(a, b rowIndex) int { return cmp.Compare(e.rows[a].Start, e.rows[b].Start) })
	return rows[max(len(rows)-maxEvidence, 0):]
}
