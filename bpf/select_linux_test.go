package bpf

import (
	"fmt"
	"testing"

	"github.com/kinspan/kinspan/bpf/internal/pods"
	"github.com/kinspan/kinspan/bpf/internal/selection"
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/selector"
)

func TestTooManyPodsAreWarnedOfOnce(t *testing.T) {
	var listed pods.List
	for i := range 15_002 {
		listed.Pods = append(listed.Pods, event.Container{Namespace: "ci", Pod: "job", PodUID: fmt.Sprint(i)})
	}
	set, err := selection.NewSet([]selector.Selector{{Kind: selector.Pod, Value: "ci/*"}}, listed, nil, new(selection.Names))
	if err != nil {
		t.Fatal(err)
	}
	var warnings string
	s := &Source{selection: set, options: Options{Warn: func(err error) { warnings += err.Error() }}}
	s.warnOfPodLimit()
	s.warnOfPodLimit()
	if warnings != "15002 pods match, so only the last 15000 to appear are traced: delete completed pods" {
		t.Errorf("warnings: %s", warnings)
	}
}

type flushedReader struct{ ringReader }

func (flushedReader) Flush() error { return nil }

func TestSelectFailsEachTimeOnceTracingHasStopped(t *testing.T) {
	s := &Source{pods: pods.NewWatcher(), reader: flushedReader{}, changes: make(chan change, 1), stopped: make(chan struct{})}
	close(s.stopped)
	for range 20 {
		if s.Select(nil) == nil {
			t.Fatal("Select gave no error")
		}
	}
}
