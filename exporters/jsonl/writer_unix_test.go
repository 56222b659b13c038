//go:build unix

package jsonl

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/kinspan/kinspan/exporters"
	"github.com/kinspan/kinspan/exporters/internal/spantest"
)

func TestFilesArePrivate(t *testing.T) {
	fresh, existing := filepath.Join(t.TempDir(), "fresh"), filepath.Join(t.TempDir(), "existing")
	must(t, os.WriteFile(existing, nil, 0o644))
	write(t, Append, fresh)
	write(t, Create, existing)
	for _, path := range []string{fresh, existing} {
		info, err := os.Stat(path)
		must(t, err)
		if info.Mode() != 0o600 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
}

func TestFIFO(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fifo")
	must(t, unix.Mkfifo(path, 0o600))
	reader, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	must(t, err)
	write(t, Append, path, spantest.Typical(2))
	data, err := io.ReadAll(reader)
	must(t, err)
	if got := readWhole(t, data); len(got) != 2 {
		t.Errorf("read %d spans", len(got))
	}

	w, err := Create(path)
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if failure, ok := errors.AsType[*exporters.SendError](w.Send(ctx, spantest.Typical(500))); !ok || failure.Lost != 500 {
		t.Errorf("a write that nobody read gave %v", failure)
	}
	go func() { _, _ = io.Copy(io.Discard, reader) }()
	must(t, w.Send(t.Context(), spantest.Typical(1)))
	must(t, errors.Join(w.Close(t.Context()), reader.Close()))
}

func TestRedirectedStdoutKeepsWhatOthersWrote(t *testing.T) {
	const marker = "KINSPAN_TEST_STDOUT"
	spans := spantest.Typical(1)
	if os.Getenv(marker) != "" {
		write(t, Create, "/dev/stdout", spans)
		return
	}
	out, err := os.Create(filepath.Join(t.TempDir(), "out"))
	must(t, err)
	_, err = out.WriteString("before\n")
	must(t, err)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env, child.Stdout = append(os.Environ(), marker+"=1"), out
	must(t, errors.Join(child.Run(), out.Close()))
	if got := content(t, out.Name()); !bytes.HasPrefix(got, []byte("before\n"+string(encode(t, spans))+"PASS")) {
		t.Errorf("stdout holds %s", got)
	}
}

func TestRotationSkipsFIFOsAndDevices(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	must(t, unix.Mkfifo(fifo, 0o600))
	reader, err := os.OpenFile(fifo, os.O_RDONLY|unix.O_NONBLOCK, 0)
	must(t, err)
	defer reader.Close()
	for _, path := range []string{fifo, os.DevNull, "/dev/stdout"} {
		w, err := rotating(1, 1)(path)
		must(t, err)
		if w.rotation != (rotation{}) {
			t.Errorf("%s would be rotated", path)
		}
		must(t, w.Close(t.Context()))
	}
}

func TestRotationKeepsALinkAndPrivacy(t *testing.T) {
	link, target := filepath.Join(t.TempDir(), "link"), filepath.Join(t.TempDir(), "target")
	must(t, os.Symlink(target, link))
	write(t, rotating(1, 1), link, spantest.Typical(2))
	info, err := os.Stat(link)
	must(t, err)
	if len(namesBeside(t, link)) != 1 || len(namesBeside(t, target)) != 2 || info.Mode() != 0o600 {
		t.Errorf("got %v and %v, with mode %v", namesBeside(t, link), namesBeside(t, target), info.Mode())
	}
}

func TestWritersThatShareARotatedFileLoseNothing(t *testing.T) {
	const size, each = 20_000, 300
	path := filepath.Join(t.TempDir(), "t")
	var writers sync.WaitGroup
	for range 3 {
		w, err := rotating(size, 100)(path)
		must(t, err)
		writers.Go(func() {
			for one := range slices.Chunk(spantest.Typical(each), 1) {
				if err := w.Send(t.Context(), one); err != nil {
					t.Error(err)
				}
			}
		})
		defer w.Close(t.Context())
	}
	writers.Wait()
	total := 0
	for _, name := range namesBeside(t, path) {
		data := content(t, filepath.Join(filepath.Dir(path), name))
		total += len(readWhole(t, data))
		if name != "t" && len(data) < size/2 {
			t.Errorf("%s was rotated at %d bytes, which would push out an older file early", name, len(data))
		}
	}
	if total != 3*each {
		t.Errorf("the files hold %d spans", total)
	}
}

func TestWriterFollowsAnothersRotation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t")
	idle, err := Append(path)
	must(t, err)
	write(t, rotating(1, 1), path, spantest.Typical(4))
	must(t, errors.Join(idle.Send(t.Context(), spantest.Typical(2)), idle.Close(t.Context())))
	if got := readWhole(t, content(t, path)); len(got) != 3 {
		t.Errorf("the file has %d spans", len(got))
	}
}

func TestFailedReopenKeepsTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t")
	w, err := Append(path)
	must(t, err)
	must(t, errors.Join(os.Rename(path, path+".old"), os.Symlink(path+".elsewhere", path)))
	if w.Reopen() == nil {
		t.Error("it followed a link that took the file's place")
	}
	must(t, errors.Join(w.Send(t.Context(), spantest.Typical(2)), w.Close(t.Context())))
	if got := readWhole(t, content(t, path+".old")); len(got) != 2 {
		t.Errorf("the old file has %d spans", len(got))
	}
}
