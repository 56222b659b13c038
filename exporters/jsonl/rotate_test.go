package jsonl

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters"
	"github.com/kinspan/kinspan/exporters/internal/spantest"
)

func rotating(size int64, keep int) func(string) (*Writer, error) {
	return func(path string) (*Writer, error) {
		w, err := Append(path)
		if err == nil {
			w.RotateAt(size, keep)
		}
		return w, err
	}
}

func namesBeside(t *testing.T, path string) (names []string) {
	entries, err := os.ReadDir(filepath.Dir(path))
	must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestRotationKeepsTheNewestWholeLines(t *testing.T) {
	const size = 10_000
	for keep, want := range [][]string{{"t"}, {"t", "t.1"}, {"t", "t.1", "t.2"}} {
		path, spans := filepath.Join(t.TempDir(), "t"), spantest.Typical(100)
		write(t, rotating(size, keep), path, spans[:80])
		write(t, rotating(size, keep), path, slices.Collect(slices.Chunk(spans[80:], 2))...)
		if got := namesBeside(t, path); !slices.Equal(got, want) {
			t.Fatalf("keeping %d left %v", keep, got)
		}
		var kept []*span.Span
		for _, name := range slices.Backward(want) {
			data := content(t, filepath.Join(filepath.Dir(path), name))
			if len(data) == 0 || len(data) > size {
				t.Errorf("%s has %d bytes", name, len(data))
			}
			kept = append(kept, readWhole(t, data)...)
		}
		if diff := difference(spans[len(spans)-len(kept):], kept); diff != "" {
			t.Error(diff)
		}
	}
}

func TestSpanLargerThanTheSizeGetsAFileOfItsOwn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t")
	write(t, rotating(1, 5), path, spantest.Typical(2))
	if got := namesBeside(t, path); len(got) != 2 || len(readWhole(t, content(t, path))) != 1 || len(readWhole(t, content(t, path+".1"))) != 1 {
		t.Errorf("two spans are in %v", got)
	}
}

func TestFailedRotationWarnsAndLosesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t")
	must(t, os.MkdirAll(filepath.Join(path+".1", "in the way"), 0o700))
	w, err := rotating(1, 1)(path)
	must(t, err)
	if warning, ok := errors.AsType[*exporters.SendError](w.Send(t.Context(), spantest.Typical(3))); !ok || warning.Lost != 0 {
		t.Errorf("Send gave %+v", warning)
	}
	must(t, w.Close(t.Context()))
	if got := readWhole(t, content(t, path)); len(got) != 3 {
		t.Errorf("the file has %d spans", len(got))
	}
}
