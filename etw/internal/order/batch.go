// Package order puts records in the order of time. ETW fills a buffer for each
// processor, and hands them over as they fill.
package order

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/kinspan/kinspan/etw/internal/record"
)

// overhead is about what a held record takes besides its data.
const overhead = 64

// batch is records in memory.
type batch struct {
	records []record.Record
	bytes   int
}

func (b *batch) add(r *record.Record) {
	held := *r
	held.Data = bytes.Clone(r.Data)
	b.records = append(b.records, held)
	b.bytes += overhead + len(r.Data)
}

// sort is stable, since one processor's records can share a timestamp.
func (b *batch) sort() {
	slices.SortStableFunc(b.records, func(x, y record.Record) int { return cmp.Compare(x.Time, y.Time) })
}
