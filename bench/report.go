//go:build linux

package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

type result struct {
	name    string
	samples []sample
}

// report takes the first result as the untraced one.
func report(out io.Writer, results []result) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\tloop\tleast to most\tratio\tstart and stop\tpeak RSS")
	var baseline float64
	for i, r := range results {
		var loops, startStops, peaks []float64
		for _, s := range r.samples {
			loops, startStops, peaks = append(loops, s.loop), append(startStops, s.startStop), append(peaks, s.peakMB)
		}
		cost := fmt.Sprintf("%.2f s\t%.0f MB", median(startStops), slices.Max(peaks))
		if i == 0 {
			baseline, cost = median(loops), "-\t-"
		}
		fmt.Fprintf(table, "%s\t%.3f s\t%.3f to %.3f\t%.2f\t%s\n",
			r.name, median(loops), slices.Min(loops), slices.Max(loops), median(loops)/baseline, cost)
	}
	return table.Flush()
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
