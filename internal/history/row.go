package history

import (
	"cmp"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/kinspan/kinspan/collector/span"
)

const jobColumns = `state, trace, started, ended, agent, agent_pid, supervisor_pid, pod, pid, id, name,
	outcome, exit_code, signal, explanation, findings, finding_message, incomplete`

const selectJobs = "SELECT number, " + jobColumns + " FROM jobs "

func (j *Job) scan(row interface{ Scan(...any) error }) error {
	var traceID []byte
	var started, ended int64
	err := row.Scan(&j.Number, &j.State, &traceID, &started, &ended, &j.Agent, &j.AgentPID, &j.SupervisorPID, &j.Pod, &j.PID, &j.ID, &j.Name,
		&j.Outcome, &j.ExitCode, &j.Signal, &j.Explanation, &j.Findings, &j.FindingMessage, &j.Incomplete)
	if err == nil {
		copy(j.Trace[:], traceID)
		j.Started, j.Ended = time.Unix(0, started), time.Unix(0, ended)
	}
	return err
}

// indexer keeps the jobs' rows, and the pids and ids that lead to them, in one transaction.
type indexer struct {
	get, put, putPID, putID *sql.Stmt
}

// newIndexer prepares statements that last as long as the transaction.
func newIndexer(tx *sql.Tx) (x indexer, err error) {
	prepare := func(query string) *sql.Stmt {
		statement, failed := tx.Prepare(query)
		err = errors.Join(err, failed)
		return statement
	}
	const values = "?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19"
	x = indexer{
		get: prepare(selectJobs + "WHERE number = ?"),
		put: prepare("INSERT INTO jobs (number, " + jobColumns + ") VALUES (?1, " + values + ") " +
			"ON CONFLICT DO UPDATE SET (" + jobColumns + ") = (" + values + ")"),
		putPID: prepare("INSERT OR IGNORE INTO pids VALUES (?, ?)"),
		putID:  prepare("INSERT OR IGNORE INTO ids VALUES (?, ?)"),
	}
	return x, err
}

// add indexes some spans of one job. A preview makes the job Running, unless it is already over.
func (x indexer) add(number int64, spans []*span.Span, isPreview bool) error {
	j := Job{Number: number}
	if err := j.scan(x.get.QueryRow(number)); err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	wasOver := j.State == Over
	var pids []int64
	var ids []string
	for _, s := range spans {
		j.add(s)
		// A snapshot also shows the agent, and processes outside the job.
		if s.Attributes.Text(span.Kind) == span.KindProcess && (!s.Attributes.Bool(span.Snapshot) || pidOf(s) != s.Attributes.Int(span.AgentPID)) {
			pids = append(pids, pidOf(s))
		}
		if id := s.Attributes.Text(span.JobID); id != "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	if isPreview && !wasOver {
		j.State = Running
	}
	_, err := x.put.Exec(number, int64(j.State), j.Trace[:], j.Started.UnixNano(), j.Ended.UnixNano(), j.Agent, j.AgentPID, j.SupervisorPID, j.Pod, j.PID, j.ID, j.Name,
		j.Outcome, j.ExitCode, j.Signal, j.Explanation, j.Findings, j.FindingMessage, j.Incomplete)
	return cmp.Or(err, putEach(x.putPID, number, pids), putEach(x.putID, number, ids))
}

func putEach[T int64 | string](statement *sql.Stmt, job int64, values []T) error {
	for _, value := range values {
		if _, err := statement.Exec(job, value); err != nil {
			return err
		}
	}
	return nil
}

// byJob groups spans by their job's number.
func byJob(spans []*span.Span) map[int64][]*span.Span {
	jobs := map[int64][]*span.Span{}
	for _, s := range spans {
		jobs[s.Job.Number] = append(jobs[s.Job.Number], s)
	}
	return jobs
}
