package history

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/kinspan/kinspan/collector/job"
	"github.com/kinspan/kinspan/collector/span"
)

// MinSize is the smallest size limit that a history accepts.
const MinSize = 1 << 20

const (
	// rowSize is about what a job takes besides its spans.
	rowSize = 300
	// writeSize estimates the most that one write adds to the WAL besides its content: the other pages that it touches.
	writeSize = 48 * pageSize
)

var errSlowReader = errors.New("a reader has held it open for so long that there is no room: end that reader")

// logShare is how much of the limit is left to SQLite's write-ahead log and its index.
func (s *store) logShare() int64 { return min(max(s.limit/16, MinSize/2), 16<<20) }

// makeRoom evicts batches until need more bytes fit.
func (s *store) makeRoom(need int64) error {
	budget := s.limit - s.logShare()
	all, used, err := s.sizes()
	if err != nil || used+need <= budget && all <= budget {
		return cmp.Or(err, s.checkLog(all, need))
	}
	// Evict more than is needed, so that the costly sum below is rare.
	target := budget - need - budget/100
	var unpruned int64
	if err := s.db.QueryRow("SELECT coalesce(sum(size), 0) FROM batches WHERE preview_of IS NULL AND pruned = 0").Scan(&unpruned); err != nil {
		return err
	}
	for more := true; more && used > target; {
		if err := s.checkLog(all, 0); err != nil {
			return err
		}
		// Jobs with trouble are evicted after the healthy ones, but before the very latest.
		var taken int64
		if taken, more, err = s.evictOldest(unpruned > budget/32); err != nil {
			return err
		}
		unpruned -= taken
		if all, used, err = s.sizes(); err != nil {
			return err
		}
	}
	return s.shrink(budget, need)
}

// shrink gives free pages back while the file is over its budget, as after the limit was lowered.
func (s *store) shrink(budget, need int64) error {
	for {
		all, used, err := s.sizes()
		if err := cmp.Or(err, s.checkLog(all, need)); err != nil || all <= budget || used == all {
			return err
		}
		s.hasShrunk = true
		if _, err := s.db.Exec(fmt.Sprintf("PRAGMA incremental_vacuum(%d)", min(all-budget+pageSize, writeSize/4)/pageSize)); err != nil {
			return err
		}
		if now, _, err := s.sizes(); err != nil || now == all {
			return err
		}
	}
}

// sizes returns the database's size once checkpointed, and the size of its pages in use.
func (s *store) sizes() (all, used int64, err error) {
	err = s.db.QueryRow("SELECT page_count, page_count - freelist_count FROM pragma_page_count, pragma_freelist_count").Scan(&all, &used)
	return all * pageSize, used * pageSize, err
}

// checkLog refuses a write for which the WAL has no room. An open reader keeps the WAL from being reset.
func (s *store) checkLog(database, need int64) error {
	fits := func() bool {
		log := fileSize(s.path + "-wal")
		return log == 0 || log+fileSize(s.path+"-shm")+need+writeSize <= max(s.logShare(), s.limit-database-need)
	}
	if fits() {
		return nil
	}
	if _, err := s.db.Exec("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(truncate); PRAGMA busy_timeout = 2000"); err != nil || fits() {
		return err
	}
	return errSlowReader
}

func fileSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// evictOldest prunes the oldest unpruned batch if prune is set, and otherwise deletes the oldest batch.
// It returns how many unpruned bytes it removed, and whether there was a batch.
func (s *store) evictOldest(prune bool) (unpruned int64, found bool, err error) {
	err = s.write(func(tx *sql.Tx) error {
		var number int64
		var isPruned bool
		var b batch
		const oldest = `SELECT number, pruned, jobs, spans FROM batches WHERE number = coalesce(
			(SELECT min(number) FROM batches WHERE preview_of IS NULL AND pruned = ?),
			(SELECT min(number) FROM batches WHERE preview_of IS NULL AND pruned = ?))`
		if err := tx.QueryRow(oldest, !prune, prune).Scan(&number, &isPruned, &b.jobs, &b.spans); err != nil {
			return err
		}
		if !isPruned {
			unpruned = b.size()
		}
		if prune && !isPruned {
			return s.prune(tx, number, b)
		}
		// A long job loses its earliest spans first. Its row is deleted with its last batch.
		_, err := tx.Exec(`DELETE FROM batches WHERE number = ?2; DELETE FROM jobs WHERE `+inBatch+` AND `+hasNoBatch, b.jobs, number)
		return err
	})
	if errors.Is(err, sql.ErrNoRows) {
		return 0, false, nil
	}
	return unpruned, true, err
}

const (
	inBatch    = "number IN (SELECT value FROM json_each(?1))"
	hasNoBatch = "NOT EXISTS (SELECT 1 FROM job_batches JOIN batches ON batch = batches.number WHERE job = jobs.number)"
)

// prune deletes a batch's healthy jobs, and keeps the spans of the others.
func (s *store) prune(tx *sql.Tx, number int64, b batch) error {
	const isHealthy = "outcome != 'failed' AND findings = '' AND NOT " + stateRunning + " AND NOT incomplete AND (" + statePartial + " OR ended - started < ?2)"
	if _, err := tx.Exec("DELETE FROM jobs WHERE "+inBatch+" AND "+isHealthy, b.jobs, int64(job.Long)); err != nil {
		return err
	}
	kept, err := column[int64](tx.Query("SELECT number FROM jobs WHERE "+inBatch, b.jobs))
	if err != nil {
		return err
	}
	if len(kept) == 0 {
		_, err := tx.Exec("DELETE FROM batches WHERE number = ?", number)
		return err
	}
	spans, err := b.unpack()
	if err != nil {
		return err
	}
	if b, err = s.packer.pack(slices.DeleteFunc(spans, func(s *span.Span) bool { return !slices.Contains(kept, s.Job.Number) }), 0); err != nil {
		return err
	}
	_, err = tx.Exec("UPDATE batches SET (pruned, size, jobs, spans) = (1, ?, ?, ?) WHERE number = ?", b.size(), b.jobs, b.spans, number)
	return err
}
