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
	event.Blind
	err error
}

func (*frailView) Look() (event.View, error) { return new(frailView), nil }
func (v *frailView) Err() error              { return v.err }

func TestEveryQuestionIsAnsweredOrGivenUp(t *testing.T) {
	for name, mishap := range map[string]func(*Sight){
		"stuck":  func(*Sight) { time.Sleep(2 * stuckAfter) },
		"failed": func(s *Sight) { s.View.(*frailView).err = errors.New("no memory") },
	} {
		synctest.Test(t, func(t *testing.T) {
			desk := NewDesk(new(frailView), redact.Safe)
			var got []string
			ask := func(what string, do func(*Sight)) {
				desk.AskOr(func(s *Sight) func() {
					do(s)
					return func() { got = append(got, what) }
				}, func() { got = append(got, "no "+what) })
			}
			ask("first", func(*Sight) {})
			ask("second", mishap)
			ask("third", func(*Sight) {})
			for range 3 {
				desk.Turn()
				time.Sleep(stuckAfter)
				synctest.Wait()
			}
			if want := []string{"first", "no second", "third"}; !slices.Equal(got, want) {
				t.Errorf("%s: got %q, want %q", name, got, want)
			}
		})
	}
}

func TestAFullDeskSaysSo(t *testing.T) {
	desk, refused := NewDesk(new(frailView), redact.Safe), 0
	for range maxQuestions + 1 {
		desk.AskOr(func(*Sight) func() { return nil }, func() { refused++ })
	}
	if refused != 1 || desk.Trouble().Dropped != 1 {
		t.Errorf("refused %d, with %+v", refused, desk.Trouble())
	}
}
