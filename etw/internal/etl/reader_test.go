package etl

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kinspan/kinspan/etw/etwtest"
	"github.com/kinspan/kinspan/etw/internal/record"
)

func count(file []byte) (summary Summary, kinds map[string]int, err error) {
	kinds = map[string]int{}
	summary, err = Read(bytes.NewReader(file), func(r *record.Record) error {
		kinds[fmt.Sprint(r.Provider, "/", r.ID)]++
		return nil
	})
	return summary, kinds, err
}

const losses = "LostEvent/256"

// The counts of kinds are upstream's: PerfView's baseline, and the expectations of Tx's own tests.
func TestRealRecordings(t *testing.T) {
	for name, want := range map[string]struct {
		build, records, problems int
		kinds                    map[string]int
	}{
		etwtest.PerfView: {9200, 168_298, 0, map[string]int{
			"Process/1": 1, "Process/2": 1, "Process/3": 35, "Process/4": 35, "Process/39": 2, "Image/10": 57, "Image/3": 1810, "Image/4": 1820,
			"Kernel-Process/1": 1, "Kernel-Process/2": 1, "Kernel-File/12": 968, losses: 0,
		}},
		etwtest.SelfDescribing: {22000, 23, 0, nil},
		etwtest.Processes:      {7600, 10_344, 0, map[string]int{"Kernel-Process/1": 4, "Kernel-Process/2": 4, losses: 0}},
		etwtest.Network:        {7601, 8924, 0, nil},
		etwtest.Windows11:      {26100, 17_440, 1, map[string]int{losses: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			got, kinds, err := count(etwtest.Real(t, name))
			if err != nil || int(got.Build) != want.build || got.Records != want.records || len(got.Problems) != want.problems {
				t.Fatalf("got %+v, %v", got, err)
			}
			for kind, n := range want.kinds {
				if kinds[kind] != n {
					t.Errorf("%d of %s, want %d", kinds[kind], kind, n)
				}
			}
		})
	}
}

func TestDamage(t *testing.T) {
	const buffer, firstRecord = etwtest.BufferSize, etwtest.BufferSize + bufferHeaderSize
	script := etwtest.LeakingJobs(100)
	whole := script.File()
	with := func(at int, b ...byte) []byte {
		file := slices.Clone(whole)
		copy(file[at:], b)
		return file
	}
	for name, c := range map[string]struct {
		file    []byte
		problem string
		// least is the fewest records that must still be read, as a percentage.
		least int
	}{
		"cut in a buffer":     {whole[:3*buffer+1000], "ends at offset 25576, inside a buffer", 10},
		"cut between buffers": {whole[:3*buffer], "ends at offset 24576, after 3 of its", 10},
		"being written":       {append(with(bufferHeaderSize+32+16, make([]byte, 8)...), make([]byte, 2*buffer)...), "still being written", 100},
		"huge buffer":         {with(buffer, 0xFF, 0xFF, 0xFF, 0x7F), "from offset 8192 to the next buffer", 90},
		"no marker":           {with(firstRecord+3, 0), "from offset 8264 to the next buffer", 90},
		"empty record":        {with(firstRecord+4, 0, 0), "claims 0 bytes", 90},
		"false compression":   {with(buffer+52, flagCompressed), "compressed data is corrupt", 90},
		"lost events":         {with(bufferHeaderSize+32+48, 7), "lost 7 events", 100},
	} {
		t.Run(name, func(t *testing.T) {
			got, kinds, err := count(c.file)
			if err != nil || len(got.Problems) != 1 || !strings.Contains(got.Problems[0].Error(), c.problem) {
				t.Fatalf("got %v and %v, want a problem with %q", err, got.Problems, c.problem)
			}
			if 100*got.Records < c.least*len(script.Records) || kinds[losses] != 1 {
				t.Errorf("read %d of %d records, and told of %d gaps", got.Records, len(script.Records), kinds[losses])
			}
		})
	}

	for name, file := range map[string][]byte{"empty": nil, "text": bytes.Repeat([]byte("text\n"), 100), "no header": whole[buffer:]} {
		if _, _, err := count(file); !errors.Is(err, ErrForeign) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, _, err := count(with(bufferHeaderSize+32+256, make([]byte, 8)...)); err == nil || !strings.Contains(err.Error(), "clock of 0 Hz") {
		t.Errorf("a stopped clock: got %v", err)
	}
}

func TestEachClockIsScaled(t *testing.T) {
	const header = bufferHeaderSize + 32
	s := etwtest.NewScript()
	s.Wait(time.Minute)
	s.Running(etwtest.Process{PID: 8, Path: `C:\a.exe`})
	// The script's ticks are 100 ns apart. The counter is said to run at twice that rate, and the processor at four times.
	for clock, want := range map[uint32]time.Duration{systemTime: time.Minute, performanceCounter: 30 * time.Second, cycleCounter: 15 * time.Second} {
		file := s.File()
		le.PutUint32(file[header+52:], 40)
		le.PutUint64(file[header+256:], 20e6)
		le.PutUint32(file[header+272:], clock)
		var last record.Time
		_, err := Read(bytes.NewReader(file), func(r *record.Record) error {
			last = max(last, r.Time)
			return nil
		})
		if got := last.Go().Sub(etwtest.Began).Round(time.Millisecond); err != nil || got != want {
			t.Errorf("clock %d: the last record is after %v, with %v", clock, got, err)
		}
	}
}

func TestExpand(t *testing.T) {
	for want, in := range map[string]string{
		"aaaaaa":                   "\x00\x00\x00\x40a\x02\x00",
		strings.Repeat("abc", 100): "\xff\xff\xff\x1fabc\x17\x00\x0f\xff\x26\x01",
	} {
		out := make([]byte, len(want))
		if err := expand(out, []byte(in)); err != nil || string(out) != want {
			t.Errorf("got %q, %v", out, err)
		}
		if expand(out[:len(out)-1], []byte(in)) == nil || expand(out, []byte(in[:len(in)-1])) == nil {
			t.Errorf("%q: no error for too little room, or too little input", in)
		}
	}
}

func FuzzRead(f *testing.F) {
	file := etwtest.HealthyPlugin().File()
	// Small buffers leave the fuzzer less padding to waste its time on.
	var packed []byte
	for b := range slices.Chunk(file, etwtest.BufferSize) {
		b = b[:le.Uint32(b[48:])]
		le.PutUint32(b, uint32(len(b)))
		packed = append(packed, b...)
	}
	f.Add(packed)
	f.Fuzz(func(t *testing.T, file []byte) {
		summary, _ := Read(bytes.NewReader(file), func(r *record.Record) error {
			if !r.Wanted() || len(r.Data) > 1<<16 {
				t.Errorf("kept %v %d, of %d bytes", r.Provider, r.ID, len(r.Data))
			}
			return nil
		})
		if len(summary.Problems) > maxProblems+4 {
			t.Errorf("%d problems", len(summary.Problems))
		}
	})
}

func FuzzExpand(f *testing.F) {
	f.Add([]byte("\xff\xff\xff\x1fabc\x17\x00\x0f\xff\x26\x01"), uint16(300))
	f.Fuzz(func(t *testing.T, in []byte, size uint16) {
		zeroed, dirty := make([]byte, size), bytes.Repeat([]byte{0xAA}, int(size))
		if expand(zeroed, in) == nil && (expand(dirty, in) != nil || !bytes.Equal(zeroed, dirty)) {
			t.Error("the result depends on what the buffer held before")
		}
	})
}
