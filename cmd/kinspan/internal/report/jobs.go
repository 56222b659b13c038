// Package report answers an operator: which jobs there were, why one is stuck or failed, and how the collector fares.
package report

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/kinspan/kinspan/cmd/kinspan/internal/console"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/internal/history"
	"github.com/kinspan/kinspan/internal/words"
)

// Jobs prints the chosen jobs of the history at path.
func Jobs(path string, filter history.Filter, asJSON bool) error {
	var jobs []history.Job
	var none error
	err := history.Read(path, func(r *history.Reader) (err error) {
		if jobs, err = r.Jobs(filter, -1); err == nil && len(jobs) == 0 {
			none = whyNoJobs(r, filter)
		}
		return err
	})
	if err != nil {
		return err
	}
	if none != nil {
		console.Complain(none)
	}
	if asJSON {
		return printJSON(os.Stdout, jobObjects(jobs))
	}
	return printJobs(os.Stdout, jobs)
}

func printJobs(w io.Writer, jobs []history.Job) error {
	const maxName = 40
	out := bufio.NewWriter(w)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if len(jobs) > 0 {
		fmt.Fprintln(table, "STARTED\tAGENT\tPID\tID\tNAME\tTOOK\tOUTCOME\tWHY")
	}
	for i := range jobs {
		j := &jobs[i]
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\t%s\t%s\t%s\n", j.Started.Format(time.DateTime), agentOf(j), j.PID,
			cmp.Or(words.Clip(j.ID, 2*maxName), "-"), words.Clip(j.Name, maxName), words.Duration(j.Ended.Sub(j.Started)), outcomeOf(j), cmp.Or(remarkOn(j), "-"))
	}
	return cmp.Or(table.Flush(), out.Flush())
}

func agentOf(j *history.Job) string {
	return words.Join(" in ", fmt.Sprintf("%s (%d)", words.Clip(j.Agent, 40), j.AgentPID), words.Clip(j.Pod, 80))
}

func outcomeOf(j *history.Job) string {
	if j.Hung && j.State == history.Over {
		return span.Printable(j.Outcome) + ", hangs"
	}
	switch j.State {
	case history.Running:
		return "running"
	case history.Partial:
		return "finding"
	default:
		return cmp.Or(span.Printable(j.Outcome), "unfinished")
	}
}

var tellsOfAnEnding = regexp.MustCompile(`\b(exited|SIG[A-Z]+|crashed|could not)\b`)

// remarkOn gives a job's findings and explanation, and how it failed if the explanation doesn't say.
func remarkOn(j *history.Job) string {
	why := j.Why()
	// A sentence that only tells of a wait must not pass for the cause.
	if j.Outcome == span.OutcomeFailed && !tellsOfAnEnding.MatchString(why) {
		ending := "It " + endingOf(j.Signal, j.ExitCode.V) + "."
		if j.Signal == "" && j.ExitCode.V == 0 { // an older release did not record which
			ending = "A command of its failed, though it exited 0."
		}
		why = words.Join(" ", ending, why)
	}
	if j.Findings != "" {
		why = "▲ " + j.Findings + ": " + why
	}
	if j.Incomplete {
		why = words.Join(" ", why, "Events were lost while it ran.")
	}
	return span.Printable(why)
}

func endingOf(signal string, code int64) string {
	if signal != "" {
		return "was ended by " + signal
	}
	return "exited " + strconv.FormatInt(code, 10)
}

// jobObject is what --json prints.
type jobObject struct {
	Start         time.Time `json:"start"`
	End           time.Time `json:"end,omitzero"`
	Seconds       float64   `json:"seconds"`
	Trace         string    `json:"trace_id"`
	Agent         string    `json:"kinspan.agent.name"`
	AgentPID      int64     `json:"kinspan.agent.pid"`
	SupervisorPID int64     `json:"kinspan.agent.supervisor.pid,omitzero"`
	Namespace     string    `json:"k8s.namespace.name,omitzero"`
	Pod           string    `json:"k8s.pod.name,omitzero"`
	PID           int64     `json:"process.pid"`
	ID            string    `json:"kinspan.job.id,omitzero"`
	Name          string    `json:"kinspan.job.name"`
	Outcome       string    `json:"kinspan.job.outcome,omitzero"`
	Running       bool      `json:"running,omitzero"`
	Hung          bool      `json:"hung,omitzero"`
	Unfinished    bool      `json:"kinspan.unfinished,omitzero"`
	Incomplete    bool      `json:"kinspan.incomplete,omitzero"`
	ExitCode      *int64    `json:"process.exit.code,omitzero"`
	Signal        string    `json:"kinspan.exit.signal,omitzero"`
	Explanation   string    `json:"kinspan.explanation,omitzero"`
	Findings      []string  `json:"findings,omitempty"`
	Finding       string    `json:"kinspan.finding.message,omitzero"`
}

func jobObjects(jobs []history.Job) []jobObject {
	objects := make([]jobObject, len(jobs))
	for i := range jobs {
		j, o := &jobs[i], &objects[i]
		*o = jobObject{
			Start: j.Started, Seconds: j.Ended.Sub(j.Started).Seconds(), Trace: j.Trace.String(),
			Agent: j.Agent, AgentPID: j.AgentPID, SupervisorPID: j.SupervisorPID, PID: j.PID, ID: j.ID, Name: j.Name,
			Outcome: j.Outcome, Running: j.State == history.Running, Hung: j.Hung, Unfinished: j.State == history.Over && j.Outcome == "", Incomplete: j.Incomplete,
			Signal: j.Signal, Explanation: j.Explanation, Findings: strings.Fields(j.Findings), Finding: j.FindingMessage,
		}
		o.Namespace, o.Pod, _ = strings.Cut(j.Pod, "/")
		if !o.Running {
			o.End = j.Ended
		}
		if j.ExitCode.Valid {
			o.ExitCode = &j.ExitCode.V
		}
	}
	return objects
}

// whyNoJobs says why a filter has chosen nothing.
func whyNoJobs(r *history.Reader, filter history.Filter) error {
	extent, err := r.Extent()
	if err != nil {
		return err
	}
	var reason string
	oldest, newest := extent.Oldest.Format(time.DateTime), extent.Newest.Format(time.DateTime)
	switch {
	case extent.Jobs == 0:
		reason = "the history has no jobs yet"
	case !filter.Until.IsZero() && filter.Until.Before(extent.Oldest):
		reason = "that range is older than the history, whose oldest job is from " + oldest
	case !filter.Since.IsZero() && filter.Since.After(extent.Newest):
		reason = "no job matches: the history's latest is from " + newest
	default:
		reason = fmt.Sprintf("no job matches, of the %s that the history holds from %s to %s", words.Number(extent.Jobs), oldest, newest)
	}
	if !filter.Failed && !filter.Running && filter.Since.Before(extent.Whole) {
		reason += "; of those before " + extent.Whole.Format(time.DateTime) + ", only trouble is left"
	}
	if !r.IsCollecting {
		reason += "; no collector is running"
	}
	if len(extent.SetAside) > 0 {
		reason += "; earlier jobs are in the damaged file " + extent.SetAside[len(extent.SetAside)-1]
	}
	return errors.New(reason)
}
