package inspect

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/kinspan/kinspan/collector/event"
)

// maxFileHead covers a script's first line, and a binary's program headers.
const maxFileHead = 4096

// File reaches only the host's own files, not a jail's.
func (v *view) File(file event.File) *event.FileInfo {
	if file.Scope != 0 || !path.IsAbs(file.Path) {
		return nil
	}
	stat, err := os.Stat(file.Path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return &event.FileInfo{}
	}
	if err != nil {
		return nil
	}
	info := &event.FileInfo{Exists: true, Mode: stat.Mode(), ClosedFolder: closedFolder(file.Path)}
	if stat.Mode().IsRegular() {
		info.Head = readHead(file.Path, stat)
	}
	return info
}

// readHead neither blocks nor reads if another file, such as a FIFO, has replaced the expected one.
func readHead(name string, expected fs.FileInfo) []byte {
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil
	}
	defer f.Close()
	if opened, err := f.Stat(); err != nil || !os.SameFile(opened, expected) {
		return nil
	}
	head, _ := io.ReadAll(io.LimitReader(f, maxFileHead))
	return head
}

// closedFolder returns the nearest folder above a file that other users may not enter.
func closedFolder(name string) string {
	for folder := path.Dir(name); folder != "/"; folder = path.Dir(folder) {
		if stat, err := os.Stat(folder); err == nil && stat.Mode()&0o001 == 0 {
			return folder
		}
	}
	return ""
}
