package finding

import (
	"cmp"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/event"
)

// suspect is a finding that one look supports. A look is not atomic, and may catch a process between two
// waits or halfway through its exit, so a suspect is reported only once two looks agree.
type suspect struct {
	Finding
	// key identifies the suspect from look to look. If it is empty, the cause is used.
	key string
	// fingerprint, such as how far a pipe has been read, restarts the clock when it changes between looks.
	fingerprint uint64
	// lasted is how long the hang is known to have gone on.
	// threshold is how long it must last to be reported, and defaults to the check's hangAfter.
	lasted, threshold time.Duration
	// messageFor, if set, makes the message, once it is known how long the hang has lasted.
	messageFor func(lasted time.Duration) string
	// involved are the processes that a snapshot must show.
	// Setting it also says that this suspect explains its victim's hang, which silences the less specific rules: see isExplained.
	// Leave it nil only for a fault that blocks no process, such as zombies.
	involved []int
	// explainsCulprit says that the hang is also why the culprit waits.
	explainsCulprit bool
	// about is the pipe that the snapshot must show, if any.
	about event.Object

	since, firstSeen time.Time
}

// add records a suspect, unless the check has its key already. A suspect that the previous look had too keeps its start time.
func (c *check) add(kind Kind, s *suspect) {
	s.Kind, s.key = kind, string(kind)+cmp.Or(s.key, s.cause)
	s.threshold = cmp.Or(s.threshold, c.hangAfter)
	isSame := func(other *suspect) bool { return other.key == s.key }
	if slices.ContainsFunc(c.suspects, isSame) {
		return
	}
	s.since, s.firstSeen = c.at.Add(-s.lasted), c.at
	if c.earlier != nil {
		if i := slices.IndexFunc(c.earlier.suspects, isSame); i >= 0 && c.earlier.suspects[i].fingerprint == s.fingerprint {
			earlier := c.earlier.suspects[i]
			s.firstSeen = earlier.firstSeen
			if earlier.since.Before(s.since) {
				s.since = earlier.since
			}
		}
	}
	if s.messageFor != nil {
		s.Message, s.messageFor = s.messageFor(c.at.Sub(s.since)), nil
	}
	c.suspects = append(c.suspects, s)
}

// isExplained reports whether a more specific rule has a hang whose victim is among the processes, or
// one that explains the last of them as its culprit. Only a suspect that sets involved counts.
func (c *check) isExplained(pids []int) bool {
	return slices.ContainsFunc(c.suspects, func(s *suspect) bool {
		isAbout := slices.Contains(pids, s.Victim) || s.explainsCulprit && s.Culprit == pids[len(pids)-1]
		return isAbout && s.involved != nil && s.threshold <= c.stallAfter
	})
}

// confirmableAt is the earliest time at which a look could confirm the suspect.
func (s *suspect) confirmableAt() time.Time {
	if second := s.firstSeen.Add(secondLookAfter); second.After(s.since.Add(s.threshold)) {
		return second
	}
	return s.since.Add(s.threshold)
}

func (s *suspect) isConfirmableAt(at time.Time) bool { return !at.Before(s.confirmableAt()) }

// confirmed are the suspects that have now lasted long enough, and have shown in two looks.
func (s *sample) confirmed() []*suspect {
	return slices.DeleteFunc(slices.Clone(s.suspects), func(found *suspect) bool { return !found.isConfirmableAt(s.at) })
}
