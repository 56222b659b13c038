package exporters

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters/internal/spantest"
)

// refusingIf gives an answer that doesn't say whether a later try can succeed.
func refusingIf(refuses func([]*span.Span) bool) behaviour {
	return func(_ context.Context, spans []*span.Span) error {
		if refuses(spans) {
			return &SendError{Err: errors.New("resource exhausted"), Retry: spans}
		}
		return nil
	}
}

var refusingAll = refusingIf(func([]*span.Span) bool { return true })

func isBad(s *span.Span) bool { return s.Name == "bad" }

var refusingBad = refusingIf(func(spans []*span.Span) bool { return slices.ContainsFunc(spans, isBad) })

// rateLimited is a token bucket, as Tempo's limiter is, but counts spans.
func rateLimited(perSecond, burst float64) behaviour {
	tokens, last := burst, time.Now()
	return refusingIf(func(spans []*span.Span) bool {
		tokens, last = min(burst, tokens+perSecond*time.Since(last).Seconds()), time.Now()
		if tokens < float64(len(spans)) {
			return true
		}
		tokens -= float64(len(spans))
		return false
	})
}

// jobs makes spans that each have a trace of their own.
func jobs(first, count int) (spans []*span.Span) {
	for id := first; id < first+count; id++ {
		spans = append(spans, spantest.InTrace(id, spantest.Process("job", id, 0)))
	}
	return spans
}

func spooledRig(t *testing.T, b behaviour) *rig {
	return newRig(b, QueueOptions{Spool: openSpool(t, t.TempDir(), largeSpool)})
}

// soFar is what has been received, while the queue still runs.
func (r *rig) soFar() []*span.Span {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.received
}

func (r *rig) latest() *span.Span { return r.soFar()[len(r.soFar())-1] }

func (r *rig) mustHaveReceivedOnce(t *testing.T, want []*span.Span) {
	t.Helper()
	counts := map[span.Ref]int{}
	for _, s := range r.soFar() {
		counts[s.Ref]++
	}
	if len(r.soFar()) != len(want) || slices.ContainsFunc(want, func(s *span.Span) bool { return counts[s.Ref] != 1 }) {
		t.Errorf("received %d spans, %d of them different, and want %d once each", len(r.soFar()), len(counts), len(want))
	}
}

func TestBusyBackendCostsNoSpan(t *testing.T) {
	for name, busy := range map[string]func() behaviour{
		"a rate limit":                   func() behaviour { return rateLimited(500, 2000) },
		"a burst smaller than a request": func() behaviour { return rateLimited(500, 200) },
		"a limit that others use up": func() behaviour {
			random := rand.New(rand.NewPCG(1, 2))
			return refusingIf(func([]*span.Span) bool { return random.IntN(10) > 0 })
		},
		"two minutes of errors": func() behaviour {
			began := time.Now()
			return refusingIf(func([]*span.Span) bool { return time.Since(began) < 2*time.Minute })
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, spans := spooledRig(t, busy()), jobs(1, 2500)
				r.Push(spans[:2400])
				for one := range slices.Chunk(spans[2400:], 1) {
					pass(5 * time.Second)
					r.Push(one)
				}
				pass(time.Hour)
				r.mustHaveReceivedOnce(t, spans)
				r.mustClose(t, noError, 0)
			})
		})
	}
}

func TestSpoolStaysUnderTemposLiveTraces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Tempo 2.8 sweeps every 10 s for traces that have been idle for 10 s.
		live, most := map[trace.TraceID]time.Time{}, 0
		r, spans := spooledRig(t, refusing), jobs(1, 14_002)
		r.Push(spans)
		pass(time.Minute)
		r.become(func(_ context.Context, spans []*span.Span) error {
			for _, s := range spans {
				live[s.Trace] = time.Now()
			}
			count := 0
			for _, last := range live {
				if time.Since(last) <= 20*time.Second {
					count++
				}
			}
			most = max(most, count)
			return nil
		})
		for len(r.soFar()) == 0 {
			pass(time.Second)
		}
		finding := spantest.Finding("rspamd", 20_000, 0)
		r.Push([]*span.Span{finding})
		pass(time.Millisecond)
		if r.latest().Ref != finding.Ref {
			t.Error("a finding waited for the pace")
		}
		pass(35 * time.Second)
		r.mustHaveReceivedOnce(t, append(spans, finding))
		if most > 10_000 {
			t.Errorf("%d traces were live at once", most)
		}
		r.mustClose(t, noError, 0)
	})
}

func TestFindingsGoFirst(t *testing.T) {
	for name, trouble := range map[string]behaviour{"after an outage": refusing, "after errors": refusingAll} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, spans, finding := spooledRig(t, trouble), spantest.Typical(1500), spantest.Finding("rspamd", 9000, 0)
				r.Push(spans)
				pass(time.Minute)
				r.Push([]*span.Span{finding})
				pass(time.Minute)
				r.become(nil)
				pass(2 * maxRetryGap)
				r.mustHaveReceivedOnce(t, append(spans, finding))
				if r.soFar()[0].Ref != finding.Ref {
					t.Errorf("%s went first", r.soFar()[0].Name)
				}
				r.mustClose(t, noError, 0)
			})
		})
	}
}

func TestSpansThatCanNeverBeSentBlockNoOthers(t *testing.T) {
	for name, c := range map[string]struct {
		from, to int
		finding  bool
	}{"one span": {700, 701, false}, "a whole request": {0, 20, false}, "a finding": {0, 1, true}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, spans := spooledRig(t, refusingBad), spantest.Typical(3000)
				if c.finding {
					spans[0], spans[1] = spantest.Finding("one", 2, 0), spantest.Finding("another", 3, 0)
				}
				for _, s := range spans[c.from:c.to] {
					s.Name = "bad"
				}
				r.Push(spans)
				pass(10 * time.Second)
				if len(r.soFar()) < 1500 {
					t.Errorf("only %d spans have arrived", len(r.soFar()))
				}
				pass(30 * time.Minute)
				r.mustHaveReceivedOnce(t, slices.DeleteFunc(spans, isBad))

				for one := range slices.Chunk(jobs(5000, 200), 1) {
					r.Push(one)
					pass(batchDelay)
					if r.latest().Ref != one[0].Ref {
						t.Fatal("a new span had to wait")
					}
					pass(maxRetryGap)
				}
				if got := r.Stats(); got.Refused != uint64(c.to-c.from) || got.Waiting != 0 || got.SpoolBytes != 0 {
					t.Errorf("in the end: %+v", got)
				}
				_ = r.Close(t.Context())
			})
		})
	}
}

func TestPostponedSpansSurviveARestartAndHoldUpNoExit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, spans := t.TempDir(), spantest.Typical(100)
		spans[40].Name = "bad"
		r := newRig(refusingBad, QueueOptions{Spool: openSpool(t, dir, largeSpool)})
		r.Push(spans)
		began := time.Now()
		r.mustClose(t, noError, whenever)
		if took := time.Since(began); took > 10*time.Second {
			t.Errorf("Close took %v", took)
		}
		r.mustHaveReceivedOnce(t, slices.Concat(spans[:40], spans[41:]))

		next := newRig(nil, QueueOptions{Spool: openSpool(t, dir, largeSpool)})
		next.mustClose(t, noError, 0)
		next.mustHaveReceived(t, spans[40:41])
	})
}

func TestBatchThatIsPartlySentAtExitIsNotRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, spans := t.TempDir(), jobs(1, 100)
		r := newRig(nil, QueueOptions{Spool: openSpool(t, dir, largeSpool), LiveTraces: 1})
		r.Push(spans)
		r.mustClose(t, noError, time.Minute)

		next := newRig(nil, QueueOptions{Spool: openSpool(t, dir, largeSpool)})
		next.mustClose(t, noError, 0)
		next.mustHaveReceived(t, spans[len(r.soFar()):])
	})
}

func TestLongStalledDestinationHoldsUpNoPushAndIsLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(silent, QueueOptions{})
		r.Push(spantest.Typical(1))
		pass(time.Minute)
		began := time.Now()
		r.Push(spantest.Typical(overflow))
		if waited := time.Since(began); waited != 0 {
			t.Errorf("Push waited %v", waited)
		}
		synctest.Wait()
		r.mustHaveLogged(t, "the queue is full", 1)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_ = r.Close(ctx)
	})
}
