package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"modernc.org/sqlite"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/internal/private"
)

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
