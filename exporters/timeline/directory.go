package timeline

import (
	"cmp"
	"slices"
	"sort"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/span"
)

// directory finds a row by a pid or an inode. Those are reused over time, and on other hosts.
type directory[ID comparable] struct {
	users  map[onHost[ID]][]user
	sorted bool
}

type onHost[ID comparable] struct {
	host string
	id   ID
}

type user struct {
	since instant
	row   rowIndex
}

func hostOf(s *span.Span) string {
	if s.Resource == nil {
		return ""
	}
	return s.Resource.Attributes.Text(semconv.HostNameKey)
}

func (d *directory[ID]) add(s *span.Span, id ID, row rowIndex) {
	if d.users == nil {
		d.users = map[onHost[ID]][]user{}
	}
	key := onHost[ID]{hostOf(s), id}
	d.users[key], d.sorted = append(d.users[key], user{instantOf(s.Start), row}), false
}

// find returns the last row to have taken the id by a given time.
func (d *directory[ID]) find(host string, id ID, at instant) rowIndex {
	if !d.sorted {
		for _, users := range d.users {
			slices.SortStableFunc(users, func(a, b user) int { return cmp.Compare(a.since, b.since) })
		}
		d.sorted = true
	}
	users := d.users[onHost[ID]{host, id}]
	if later := sort.Search(len(users), func(i int) bool { return users[i].since > at }); later > 0 {
		return users[later-1].row
	}
	return noRow
}
