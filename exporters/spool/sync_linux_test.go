package spool

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"
)

// dirtyPages counts what a power cut would take from the spool's files.
func dirtyPages(t *testing.T, dir string) (pages uint64) {
	for name := range files(t, dir) {
		file, err := os.Open(filepath.Join(dir, name))
		must(t, err)
		var cache unix.Cachestat_t
		err = unix.Cachestat(uint(file.Fd()), new(unix.CachestatRange), &cache, 0)
		must(t, file.Close())
		if err != nil {
			t.Skipf("cachestat, of Linux 6.5: %v", err)
		}
		pages += cache.Dirty + cache.Writeback
	}
	return pages
}

func TestWaitingSpansAreSynced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := mustOpen(t, dir, minLimit)
		// Each round fills several files, and the second begins in a synced one.
		for round := range 2 {
			addEach(s, 20*round, 20*round+20, 10<<10)
			if dirtyPages(t, dir) == 0 {
				t.Skip("this file system shows no dirty pages")
			}
			time.Sleep(syncDelay)
			synctest.Wait()
			equal(t, "dirty pages", dirtyPages(t, dir), 0)
		}
	})
}

func TestCloseSyncs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := mustOpen(t, dir, minLimit)
		addEach(s, 0, 20, 10<<10)
		if dirtyPages(t, dir) == 0 {
			t.Skip("this file system shows no dirty pages")
		}
		_, err := s.Close()
		must(t, err)
		equal(t, "dirty pages", dirtyPages(t, dir), 0)
	})
}
