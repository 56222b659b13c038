package inspect

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/redact"
)

type frailView struct {
	event.EmptyView
	err error
}

func (*frailView) Look() (event.View, error) { return new(frailView), nil }
func (v *frailView) Err() error              { return v.err }

func TestABadQueryHoldsUpNoOther(t *testing.T) {
	for name, c := range map[string]struct {
		mishap       func(*View)
		soon, atLast []string
	}{
		"slow":   {func(*View) { time.Sleep(stuckAfter / 2) }, []string{"first", "third", "later"}, []string{"second"}},
		"stuck":  {func(*View) { time.Sleep(2 * stuckAfter) }, []string{"first", "third", "later"}, []string{"no second"}},
		"failed": {func(v *View) { v.View.(*frailView).err = errors.New("no memory") }, []string{"first", "no second", "third", "later"}, nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			runner := NewRunner(new(frailView), redact.Safe)
			var got []string
			ask := func(what string, do func(*View)) {
				Run(runner, func(v *View) string {
					do(v)
					return what
				}, func(answer string, err error) {
					if err != nil {
						answer = "no " + what
					}
					got = append(got, answer)
				})
			}
			ask("first", func(*View) {})
			ask("second", c.mishap)
			ask("third", func(*View) {})
			runner.Poll()
			ask("later", func(*View) {})
			runner.Wait(time.Second)
			if !slices.Equal(got, c.soon) {
				t.Errorf("%s: got %q within a second, want %q", name, got, c.soon)
			}
			got = nil
			runner.Wait(time.Minute)
			time.Sleep(time.Minute)
			runner.Poll()
			if !slices.Equal(got, c.atLast) {
				t.Errorf("%s: then got %q, want %q", name, got, c.atLast)
			}
		})
	}
}

// slowView takes a while to say that nothing went wrong, so a batch outlasts its last result.
type slowView struct{ event.EmptyView }

func (slowView) Look() (event.View, error) { return slowView{}, nil }

func (slowView) Err() error {
	time.Sleep(10 * time.Millisecond)
	return nil
}

func TestWaitOutlastsAQueryThatAResultStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner, answers := NewRunner(slowView{}, redact.Safe), 0
		look := func(*View) int { return 1 }
		Run(runner, look, func(first int, _ error) {
			answers += first
			Run(runner, look, func(second int, _ error) { answers += second })
		})
		runner.Poll()
		time.Sleep(15 * time.Millisecond)
		runner.Wait(time.Minute)
		if answers != 2 {
			t.Errorf("got %d answers, want 2", answers)
		}
		time.Sleep(time.Second) // for the last batch to end
	})
}

func TestAFullRunnerSaysSo(t *testing.T) {
	desk, refused := NewDesk(new(frailView), redact.Safe), 0
	for range maxQueued + 1 {
		desk.AskOr(func(*Sight) func() { return nil }, func() { refused++ })
	}
	if refused != 1 || desk.Trouble().Dropped != 1 {
		t.Errorf("refused %d, with %+v", refused, desk.Trouble())
	}
}
