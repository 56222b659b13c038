//go:build unix

package history

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyItsOwnerCanReadIt(t *testing.T) {
	dir := newFolder(t)
	must(t, os.Mkdir(dir, 0o755))
	send(t, open(t, dir, MinSize), synthetic(1, ok))
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is %v", path, info.Mode())
		}
		return err
	}))
}

func TestADeletedFolderIsMadeAgain(t *testing.T) {
	dir := newFolder(t)
	w := open(t, dir, MinSize)
	send(t, w, synthetic(1, ok))
	must(t, os.RemoveAll(dir))
	send(t, w, synthetic(2, ok))
	same(t, "jobs", names(t, dir, Filter{}), []string{"job2"})
}

func TestFilesThatAreMeddledWithUnderTheWriter(t *testing.T) {
	dir := newFolder(t)
	w, path := open(t, dir, MinSize), filepath.Join(dir, fileName)
	w.stop()
	w.workers.Wait() // its check would notice too
	send(t, w, synthetic(1, ok))
	must(t, os.Remove(path+"-wal"))
	send(t, w, synthetic(2, ok))
	same(t, "jobs after the log was deleted", names(t, dir, Filter{}), []string{"job1", "job2"})

	must(t, os.Truncate(path, 0))
	if err := Read(dir, nil); !isDamage(err) || fileSize(path+"-wal") == 0 {
		t.Errorf("a reader gets %v, and leaves a log of %d bytes", err, fileSize(path+"-wal"))
	}
	send(t, w, synthetic(3, ok))
	same(t, "jobs after the file was emptied", names(t, dir, Filter{}), []string{"job3"})
	if setAside, _ := fs.Glob(os.DirFS(dir), damagedPrefix+"*"); len(setAside) == 0 {
		t.Error("nothing was set aside")
	}
}

func TestAFolderThatIsDeletedWhileItCannotBeWrittenIsMadeAgain(t *testing.T) {
	dir := newFolder(t)
	w := open(t, dir, MinSize)
	w.stop()
	w.workers.Wait()
	must(t, w.store.db.Close())
	w.store = nil // as after a start on a full disk
	must(t, os.RemoveAll(dir))
	same(t, "the first write fails", w.Send(t.Context(), synthetic(1, ok)) != nil, true)
	send(t, w, synthetic(1, ok))
	same(t, "jobs", names(t, dir, Filter{}), []string{"job1"})
}
