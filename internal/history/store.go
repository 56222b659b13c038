package history

import (
	"database/sql"
	"encoding/json"
	"io/fs"
	"maps"
	"slices"

	"github.com/kinspan/kinspan/collector/span"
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
