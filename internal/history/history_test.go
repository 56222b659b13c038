package history

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters"
)

const awkward = "x'); DROP TABLE jobs; --\x00%_"

func TestAFilterMeansTheSameInAHistoryAndInFiles(t *testing.T) {
	jobs := [][]*span.Span{synthetic(1, ok), synthetic(2, failed, span.JobID.String(awkward)), synthetic(3, ok, span.JobID.String("007")), synthetic(4, unfinished)}
	dir := newFolder(t)
	w := open(t, dir, MinSize)
	send(t, w, jobs[:3]...)
	setRunning(t, w, []*span.Span{jobs[3][1], jobs[3][0]})
	for filter, want := range map[Filter]string{
		{}: "1 2 3 4", {Agent: "minion"}: "1 2 3 4", {Agent: "7"}: "1 2 3 4", {Agent: "6"}: "1 2 3 4", {Agent: "0"}: "", {Agent: "%"}: "",
		{PID: 2002}: "2", {PID: 7}: "1 2 3 4", {Process: 7}: "", {Process: 2004}: "4", {Job: awkward}: "2", {Job: "007"}: "3", {Job: "7"}: "",
		{Failed: true}: "2", {Running: true}: "4", {Failed: true, Running: true}: "2 4", {Failed: true, Since: minute(3)}: "",
		{Since: minute(2).Add(time.Millisecond), Until: minute(3)}: "2 3", {Until: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}: "1 2 3 4",
	} {
		got := strings.ReplaceAll(strings.Join(names(t, dir, filter), " "), "job", "")
		var copies []*span.Span
		for _, s := range slices.Concat(jobs...) {
			copies = append(copies, new(*s))
		}
		chosen, err := Choose(copies, filter)
		must(t, err)
		var inFiles []string
		for pair := range slices.Chunk(chosen, 2) {
			inFiles = append(inFiles, strings.TrimPrefix(pair[1].Name, "job"))
		}
		if got != want || strings.Join(inFiles, " ") != want {
			t.Errorf("%+v chooses %q, and %q in files; want %q", filter, got, inFiles, want)
		}
	}
}

func TestInFilesAJobTakesInItsLinkedTraces(t *testing.T) {
	job, overflow, snapshot, other := synthetic(1, failed), synthetic(2), synthetic(3, span.Snapshot.Bool(true)), synthetic(4, ok)
	overflow[1].Links = []span.Link{{Ref: job[1].Ref, Relation: span.ChildOf}}
	snapshot[1].Links = []span.Link{{Ref: job[1].Ref, Relation: span.CopyOf}}
	other[1].Links = []span.Link{{Ref: job[1].Ref, Relation: span.CalledBy}}
	chosen, err := Choose(slices.Concat(overflow, snapshot, other, job), Filter{Failed: true})
	must(t, err)
	if !slices.Equal(chosen, slices.Concat(overflow, snapshot, job)) {
		t.Errorf("got %d spans", len(chosen))
	}
}

func TestAJobRunsAndEndsInAnyOrderOfNews(t *testing.T) {
	for _, order := range []string{"run end gone", "run gone end", "end run gone", "run end"} {
		dir, ended := newFolder(t), synthetic(1, failed, semconv.ProcessExitCode(3))
		preview := *ended[1]
		preview.Attributes = append(slices.Clone(preview.Attributes[2:]), unfinished)
		w := open(t, dir, MinSize)
		for step := range strings.FieldsSeq(order) {
			switch step {
			case "run":
				setRunning(t, w, []*span.Span{&preview})
			case "gone":
				setRunning(t, w)
			default:
				send(t, w, ended)
			}
		}
		jobs, spans := read(t, dir, Filter{})
		if len(jobs) != 1 || jobs[0].State != Over || jobs[0].ExitCode.V != 3 || jobs[0].Pod != "ci/runner-0" || len(spans) != 2 {
			t.Errorf("%s: %+v, with %d spans", order, jobs, len(spans))
		}
	}
}

func TestWhatRanAtACrashStaysUnfinished(t *testing.T) {
	dir := newFolder(t)
	w := open(t, dir, MinSize)
	setRunning(t, w, synthetic(1, unfinished)[1:], synthetic(2, unfinished)[1:])
	setRunning(t, w, synthetic(1, unfinished)[1:]) // the second has turned out to be an agent
	crash(w)
	same(t, "running with no collector", names(t, dir, Filter{Running: true}), nil)

	send(t, open(t, dir, MinSize), synthetic(1, ok))
	jobs, spans := read(t, dir, Filter{WithAgents: true})
	if len(jobs) != 2 || jobs[0].State != Over || jobs[0].Outcome != "" || jobs[1].Outcome != span.OutcomeOK || len(spans) != 3 {
		t.Errorf("got %+v, with %d spans", jobs, len(spans))
	}
}

func TestOldestGoFirstAndTroubleLast(t *testing.T) {
	dir := newFolder(t)
	w := open(t, dir, MinSize)
	early := synthetic(1, unfinished)
	send(t, w, early[:1])
	setRunning(t, w, early[1:])
	send(t, w, slices.Concat(bulky(2, failed), bulky(3, ok)))
	fill := func(from, to int, outcome string) {
		for n := from; n < to; n++ {
			send(t, w, bulky(n, span.JobOutcome.String(outcome)))
			if size := folderSize(t, dir); size > MinSize {
				t.Fatalf("the folder has %d bytes after job %d", size, n)
			}
		}
	}
	fill(4, 300, span.OutcomeOK)
	jobs, spans := read(t, dir, Filter{})
	same(t, "spans", len(spans), 2*len(jobs))
	if len(jobs) < 50 || jobs[0].Name != "job1" || jobs[1].Name != "job2" || int(jobs[2].Number)+len(jobs)-2 != 300 {
		t.Errorf("kept %v", names(t, dir, Filter{}))
	}

	must(t, Read(dir, func(r *Reader) error {
		extent, err := r.Extent()
		same(t, "whole since", extent.Whole, jobs[2].Ended)
		return err
	}))

	fill(300, 600, span.OutcomeFailed)
	fill(600, 602, span.OutcomeOK)
	same(t, "the latest", names(t, dir, Filter{Since: minute(599), Until: minute(700)}), []string{"job1", "job599", "job600", "job601"})
	same(t, "old trouble", names(t, dir, Filter{PID: 1002}), nil)
}

func TestALongJobThatHasJustFailedOutlastsItsFirstSpans(t *testing.T) {
	dir, long := newFolder(t), synthetic(1, failed)
	w := open(t, dir, MinSize)
	send(t, w, long[:1])
	for n := 2; n < 150; n++ {
		send(t, w, bulky(n, failed))
		if n == 70 {
			send(t, w, long[1:])
		}
	}
	must(t, Read(dir, func(r *Reader) error {
		jobs, err := r.Jobs(Filter{Process: 1001}, -1)
		spans, spansErr := r.Spans(jobs)
		same(t, "jobs, spans and evicted batches", []int{len(jobs), len(spans), r.Evicted}, []int{1, 1, 1})
		return errors.Join(err, spansErr)
	}))
}

func TestADamagedBatchCostsOnlyItsOwnSpans(t *testing.T) {
	dir := newFolder(t)
	w := open(t, dir, MinSize)
	send(t, w, synthetic(1, ok), synthetic(2, ok))
	must(t, w.use(func(s *store) error {
		_, err := s.db.Exec("UPDATE batches SET spans = substr(spans, 1, 40) WHERE number = 1")
		return err
	}))
	must(t, Read(dir, func(r *Reader) error {
		jobs, err := r.Jobs(Filter{}, -1)
		spans, spansErr := r.Spans(jobs)
		same(t, "jobs, spans and damaged batches", []int{len(jobs), len(spans), r.Damaged}, []int{2, 2, 1})
		return errors.Join(err, spansErr)
	}))
}

func TestALowerLimitShrinksTheFolder(t *testing.T) {
	dir := newFolder(t)
	w := open(t, dir, 8*MinSize)
	for n := range 500 {
		send(t, w, bulky(n+1, ok))
	}
	must(t, w.Close(t.Context()))
	before := folderSize(t, dir)
	w = open(t, dir, MinSize)
	w.stop()
	w.workers.Wait() // its check is a reader
	send(t, w, bulky(501, ok))
	must(t, w.Close(t.Context()))
	if after := folderSize(t, dir); before < 2*MinSize || after > MinSize {
		t.Errorf("from %d bytes to %d", before, after)
	}
	same(t, "the latest", names(t, dir, Filter{Since: minute(500)}), []string{"job500", "job501"})
}

func TestASlowReaderDoesNotGrowTheFolder(t *testing.T) {
	dir := newFolder(t)
	w := open(t, dir, MinSize)
	send(t, w, bulky(1, ok))
	var refused *exporters.SendError
	must(t, Read(dir, func(r *Reader) error {
		_, err := r.Extent()
		for n := 2; n < 1000 && refused == nil; n++ {
			refused, _ = errors.AsType[*exporters.SendError](w.Send(t.Context(), bulky(n, ok)))
		}
		return err
	}))
	if size := folderSize(t, dir); refused == nil || !errors.Is(refused, errSlowReader) || size > MinSize {
		t.Fatalf("got %v, with %d bytes", refused, size)
	}
	send(t, w, refused.Retry)
	same(t, "the job that waited", names(t, dir, Filter{Process: refused.Retry[0].Job.PID}), []string{refused.Retry[0].Name})
}

// damagedFolder returns a closed history whose database has been passed through damage, and that database.
func damagedFolder(t *testing.T, damage func([]byte) []byte) (dir string, content []byte) {
	t.Helper()
	dir = newFolder(t)
	w := open(t, dir, 8*MinSize)
	for n := range 100 {
		send(t, w, bulky(n+1, ok))
	}
	must(t, w.Close(t.Context()))
	content, err := os.ReadFile(filepath.Join(dir, fileName))
	must(t, err)
	content = damage(content)
	must(t, os.WriteFile(filepath.Join(dir, fileName), content, 0o600))
	return dir, content
}

var damages = map[string]func([]byte) []byte{
	"header": func(b []byte) []byte { return append([]byte("not a database"), b[14:]...) },
	"cut":    func(b []byte) []byte { return b[:len(b)/2] },
	"middle": func(b []byte) []byte { copy(b[len(b)/2:], bytes.Repeat([]byte{0xee}, 8*pageSize)); return b },
}

// checkBegunAnew requires that w writes to a new database, and that the one which held content is set aside.
func checkBegunAnew(t *testing.T, w *Writer, content []byte) {
	t.Helper()
	send(t, w, synthetic(200, ok))
	same(t, "jobs", names(t, w.path, Filter{}), []string{"job200"})
	var extent Extent
	must(t, Read(w.path, func(r *Reader) (err error) { extent, err = r.Extent(); return err }))
	if len(extent.SetAside) != 1 {
		t.Fatalf("set aside: %q", extent.SetAside)
	}
	kept, err := os.ReadFile(filepath.Join(w.path, extent.SetAside[0]))
	if err != nil || len(kept) != len(content) || !bytes.Equal(kept[len(kept)/2:], content[len(kept)/2:]) {
		t.Errorf("the damaged file has changed: %v", err)
	}
}

func TestADamagedFileIsSetAsideWhole(t *testing.T) {
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			dir, content := damagedFolder(t, damage)
			w := open(t, dir, 8*MinSize)
			// A reader could delay the renaming, so this only lists the folder.
			for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
				if setAside, _ := fs.Glob(os.DirFS(dir), damagedPrefix+"*"); len(setAside) > 0 {
					break
				}
			}
			checkBegunAnew(t, w, content)
		})
	}
}

// Only on Windows does an open file stand in the way.
func TestADamagedFileIsSetAsideOnceItsReaderHasGone(t *testing.T) {
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			dir, content := damagedFolder(t, damage)
			reader, err := os.Open(filepath.Join(dir, fileName))
			must(t, err)
			w := open(t, dir, 8*MinSize)
			w.stop()
			w.workers.Wait()
			if w.store != nil {
				w.verify(t.Context(), w.store) // to its end, this time
			}
			must(t, reader.Close())
			checkBegunAnew(t, w, content)
		})
	}
}

func TestAnSQLErrorSetsAsideOnlyADamagedFile(t *testing.T) {
	for name, c := range map[string]struct {
		damage, statement string
		setAside          int
	}{
		"unknown column":    {"", "SELECT mistake FROM jobs", 0},
		"broken constraint": {"", "INSERT INTO collector VALUES (2, '')", 0},
		"lost table":        {"DROP TABLE pids", "SELECT pid FROM pids", 1},
		"lost column":       {"ALTER TABLE jobs DROP COLUMN pod", "SELECT pod FROM jobs", 1},
		"stale index": {
			`UPDATE batches SET preview_of = 9; PRAGMA writable_schema = on;
			UPDATE sqlite_schema SET sql = replace(sql, 'IS NOT NULL', '< 0') WHERE name = 'previews'; PRAGMA writable_schema = reset;
			UPDATE batches SET preview_of = 8; PRAGMA writable_schema = on;
			UPDATE sqlite_schema SET sql = replace(sql, '< 0', 'IS NOT NULL') WHERE name = 'previews'; PRAGMA writable_schema = reset`,
			"INSERT INTO batches VALUES (99, 0, 9, 0, '[]', '')", 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := newFolder(t)
			w := open(t, dir, MinSize)
			w.stop()
			w.workers.Wait() // so that the check at start finds nothing first
			send(t, w, synthetic(1, ok))
			_, err := w.store.db.Exec(c.damage)
			must(t, err)

			err = w.use(func(s *store) error { _, err := s.db.Exec(c.statement); return err })
			same(t, "the statement fails", err != nil, c.setAside == 0)
			must(t, Read(dir, func(r *Reader) error {
				extent, err := r.Extent()
				same(t, "files set aside, and jobs", []int{len(extent.SetAside), extent.Jobs}, []int{c.setAside, 1 - c.setAside})
				return err
			}))
		})
	}
}

func TestAReaderCallsOnlyDamageDamage(t *testing.T) {
	dir := newFolder(t)
	w := open(t, dir, MinSize)
	w.stop()
	w.workers.Wait()
	query := func(r *Reader) error { _, err := r.tx.Exec("SELECT mistake FROM pids"); return err }
	same(t, "a mistake is damage", isDamage(Read(dir, query)), false)
	_, err := w.store.db.Exec("DROP TABLE pids")
	must(t, err)
	same(t, "a lost table is damage", isDamage(Read(dir, query)), true)
}

func TestFoldersThatAreRefused(t *testing.T) {
	refuses := func(dir, why string) {
		t.Helper()
		if _, err := Open(dir, MinSize, zerolog.Nop()); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v, want %q", err, why)
		}
	}
	dir := newFolder(t)
	w := open(t, dir, MinSize)
	refuses(dir, "another kinspan")
	refuses(filepath.Dir(dir), "holds other files")

	must(t, w.use(func(s *store) error { _, err := s.db.Exec("PRAGMA user_version = 2"); return err }))
	must(t, w.Close(t.Context()))
	before, err := os.ReadFile(filepath.Join(dir, fileName))
	must(t, err)
	refuses(dir, "newer format")
	if err := Read(dir, nil); !errors.Is(err, errNewer) {
		t.Errorf("a reader gets %v", err)
	}
	if after, _ := os.ReadFile(filepath.Join(dir, fileName)); !bytes.Equal(before, after) {
		t.Error("the file has changed")
	}
}

func TestStatesHaveTheSameValuesInSQL(t *testing.T) {
	for state, fragment := range map[State]string{Partial: statePartial, Running: stateRunning, Over: stateOver} {
		same(t, "SQL", fragment, fmt.Sprintf("state = %d", state))
	}
}

func FuzzUnpack(f *testing.F) {
	b, err := new(packer).pack(synthetic(1, ok), 0)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(b.jobs, b.spans)
	f.Fuzz(func(t *testing.T, jobs string, spans []byte) {
		if _, err := (batch{jobs, spans}).unpack(); err != nil && !isDamage(err) {
			t.Error(err)
		}
	})
}
