package history

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"modernc.org/sqlite"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/internal/private"
)

// store is an open database that is being written.
type store struct {
	db   *sql.DB
	path string
	// file and log are the database and its WAL as last seen. A smaller file means damage, unless hasShrunk records a vacuum.
	file, log fs.FileInfo
	hasShrunk bool
	limit     int64
	// base makes this run's job numbers follow those of earlier runs.
	base   int64
	packer packer
	// previews has the root span of each stored preview, by job number in this run.
	previews map[int64]*span.Span
}

func openStore(folder *private.Folder, limit int64) (s *store, err error) {
	// SQLite would create the database readable by all, and copies its mode to the other files.
	file, err := folder.OpenFile(fileName, os.O_WRONLY|os.O_CREATE, private.Mode)
	if err != nil {
		return nil, err
	}
	s = &store{path: filepath.Join(folder.Name(), fileName), limit: limit, previews: map[int64]*span.Span{}}
	s.file, err = file.Stat()
	if err := errors.Join(err, private.Restrict(file), file.Close()); err != nil {
		return nil, err
	}
	if s.file.Size() == 0 && fileSize(s.path+"-wal") > 0 { // SQLite would delete the log
		return nil, errCut
	}
	if err := refuseNewer(s.path); err != nil {
		return nil, err
	}
	// Commits are not fsynced: they survive a crash, not a power cut, which loses the latest but corrupts nothing.
	s.db, err = openDatabase(s.path, "rw", "foreign_keys(on)", "synchronous(normal)", "cache_size(-1024)",
		fmt.Sprintf("wal_autocheckpoint(%d)", s.logShare()/4/pageSize), fmt.Sprintf("journal_size_limit(%d)", s.logShare()/2))
	if err != nil {
		return nil, err
	}
	if err = s.setUp(); err == nil {
		s.log, err = os.Stat(s.path + "-wal")
	}
	if err != nil {
		return nil, errors.Join(err, s.db.Close())
	}
	return s, nil
}

// refuseNewer only reads, since even closing a connection that may write changes the file.
func refuseNewer(path string) error {
	db, err := openDatabase(path, "ro")
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := checkVersion(db); errors.Is(err, errNewer) {
		return err
	}
	return nil
}

func (s *store) setUp() error {
	isSetUp, err := checkVersion(s.db)
	if err != nil {
		return err
	}
	if !isSetUp {
		_, err := s.db.Exec(fmt.Sprintf("PRAGMA page_size = %d; PRAGMA auto_vacuum = incremental; PRAGMA journal_mode = wal; BEGIN; %s PRAGMA user_version = %d; COMMIT",
			pageSize, schema, formatVersion))
		if err != nil {
			return err
		}
	}
	if err := s.keepLog(); err != nil {
		return err
	}
	return s.write(func(tx *sql.Tx) error {
		// Jobs that were running when the last collector died are kept as last seen.
		if _, err := tx.Exec("UPDATE batches SET preview_of = NULL WHERE preview_of IS NOT NULL; UPDATE jobs SET " + stateOver + " WHERE " + stateRunning); err != nil {
			return err
		}
		return tx.QueryRow("SELECT coalesce(max(seq), 0) FROM sqlite_sequence").Scan(&s.base)
	})
}

// keepLog keeps the -wal and -shm files after closing, since a reader can't create them on a full or read-only disk.
func (s *store) keepLog() error {
	conn, err := s.db.Conn(context.Background())
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(driver any) error {
		_, err := driver.(sqlite.FileControl).FileControlPersistWAL("main", 1)
		return err
	})
}

var errCut = fmt.Errorf("%w: the file has been cut short", errDamaged)

// checkFiles detects a deleted, replaced or truncated file, which SQLite misses while it has the pages cached.
func (s *store) checkFiles() (areInPlace bool, err error) {
	file, fileErr := os.Stat(s.path)
	log, logErr := os.Stat(s.path + "-wal")
	if fileErr != nil || !os.SameFile(file, s.file) {
		return false, nil
	}
	if file.Size() == 0 || file.Size() < s.file.Size() && !s.hasShrunk {
		return true, errCut
	}
	s.file = file
	return logErr == nil && os.SameFile(log, s.log), nil
}

func (s *store) write(change func(*sql.Tx) error) error {
	tx, err := s.db.Begin()
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback() // which SQLite may have done already
		return err
	}
	return tx.Commit()
}

// add stores at most batchSpans spans.
func (s *store) add(spans []*span.Span) error {
	b, err := s.packer.pack(spans, s.base)
	if err != nil {
		return err
	}
	jobs := byJob(spans)
	if err := s.makeRoom(b.size() + int64(len(jobs))*rowSize); err != nil {
		return err
	}
	return s.write(func(tx *sql.Tx) error {
		index, err := newIndexer(tx)
		if err != nil {
			return err
		}
		for _, number := range slices.Sorted(maps.Keys(jobs)) {
			if err := index.add(s.base+number, jobs[number], false); err != nil {
				return err
			}
		}
		return putBatch(tx, b, sql.Null[int64]{})
	})
}

func putBatch(tx *sql.Tx, b batch, previewOf sql.Null[int64]) error {
	var number int64
	err := tx.QueryRow(`INSERT INTO batches (preview_of, size, jobs, spans) VALUES (?1, ?2, ?3, ?4)
		ON CONFLICT DO UPDATE SET (size, jobs, spans) = (?2, ?3, ?4) RETURNING number`, previewOf, b.size(), b.jobs, b.spans).Scan(&number)
	if err == nil {
		_, err = tx.Exec("INSERT OR IGNORE INTO job_batches SELECT value, ? FROM json_each(?)", number, b.jobs)
	}
	return err
}

// setRunning brings the previews up to date.
func (s *store) setRunning(jobs [][]*span.Span) error {
	const previewsAtOnce = 32
	gone := maps.Clone(s.previews)
	var changed [][]*span.Span
	for _, spans := range jobs {
		delete(gone, spans[0].Job.Number)
		if s.previews[spans[0].Job.Number] != spans[0] {
			changed = append(changed, spans)
		}
	}
	for some := range slices.Chunk(slices.Sorted(maps.Keys(gone)), previewsAtOnce) {
		if err := s.dropPreviews(some); err != nil {
			return err
		}
	}
	for some := range slices.Chunk(changed, previewsAtOnce) {
		if err := s.putPreviews(some); err != nil {
			return err
		}
	}
	return nil
}

func (s *store) putPreviews(jobs [][]*span.Span) (err error) {
	batches, size := make([]batch, len(jobs)), int64(0)
	for i, spans := range jobs {
		if batches[i], err = s.packer.pack(spans, s.base); err != nil {
			return err
		}
		size += batches[i].size() + rowSize
	}
	if err := s.makeRoom(size); err != nil {
		return err
	}
	err = s.write(func(tx *sql.Tx) error {
		index, err := newIndexer(tx)
		if err != nil {
			return err
		}
		for i, spans := range jobs {
			number := s.base + spans[0].Job.Number
			if err := index.add(number, spans, true); err != nil {
				return err
			}
			if err := putBatch(tx, batches[i], sql.Null[int64]{V: number, Valid: true}); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, spans := range jobs {
		s.previews[spans[0].Job.Number] = spans[0]
	}
	return nil
}

// dropPreviews hides a job whose end has not come yet, since it may have turned out to be an agent.
func (s *store) dropPreviews(numbers []int64) error {
	if err := s.makeRoom(0); err != nil {
		return err
	}
	err := s.write(func(tx *sql.Tx) error {
		for _, number := range numbers {
			_, err := tx.Exec(`DELETE FROM job_batches WHERE job = ?1 AND batch = (SELECT number FROM batches WHERE preview_of = ?1);
				DELETE FROM batches WHERE preview_of = ?1;
				UPDATE jobs SET `+statePartial+` WHERE number = ?1 AND `+stateRunning+`;
				DELETE FROM jobs WHERE number = ?1 AND `+hasNoBatch, s.base+number)
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, number := range numbers {
		delete(s.previews, number)
	}
	return nil
}

func (s *store) setHealth(h *Health) error {
	stored := *h
	stored.Base = s.base
	encoded, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	if err := s.makeRoom(0); err != nil {
		return err
	}
	_, err = s.db.Exec("INSERT OR REPLACE INTO collector VALUES (1, ?)", string(encoded))
	return err
}
