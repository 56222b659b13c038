package exporters

import (
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters/spool"
)

const (
	// maxStrikes is how often a span may be refused on its own, while new ones get through, before it is given up.
	maxStrikes = 20
	// maxStruck is how many spans have their strikes remembered.
	maxStruck = 4096
)

// strikes tells a span that can never be sent from one that met a busy backend. A refusal counts against
// a span only if it was sent alone, and the backend has taken new spans at the first try since that lane's last batch.
type strikes struct {
	counts *lru.Cache[span.Ref, int]
	// counting holds the lanes whose refusals count now.
	counting map[spool.Lane]bool
}

func newStrikes() strikes {
	counts, _ := lru.New[span.Ref, int](maxStruck)
	return strikes{counts: counts, counting: map[spool.Lane]bool{}}
}

// noteNewSpans notes whether the backend took the latest request of new spans as it was.
func (s strikes) noteNewSpans(taken bool) {
	s.counting[spool.Findings], s.counting[spool.Postponed] = taken, taken
}

func (s strikes) noteBatchEnd(from spool.Lane) { s.counting[from] = false }

// add counts an attempt if it is a strike, and reports whether it was the span's last.
func (s strikes) add(from spool.Lane, a *attempt) bool {
	if !a.refused() || len(a.spans) > 1 || !s.counting[from] {
		return false
	}
	ref := a.spans[0].Ref
	n, _ := s.counts.Get(ref)
	s.counts.Add(ref, n+1)
	return n+1 >= maxStrikes
}
