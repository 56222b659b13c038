package metrics

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/kinspan/kinspan/collector"
)

func TestChecksFollowTheCollectorsLife(t *testing.T) {
	s := new(Server)
	expect := func(when string, healthy, ready bool) {
		t.Helper()
		for i, problem := range []func() string{s.unhealthy, s.unready} {
			answer := httptest.NewRecorder()
			check(problem)(answer, nil)
			if want := []bool{healthy, ready}[i]; (answer.Code == http.StatusOK) != want {
				t.Errorf("%s: check %d answered %d %s", when, i, answer.Code, answer.Body)
			}
		}
	}
	s.latest.Store(&report{at: time.Now()})
	expect("starting", true, false)
	s.latest.Store(&report{at: time.Now().Add(-time.Minute), stats: new(collector.Stats)})
	expect("stuck", false, false)
	s.Report(new(collector.Stats), nil)
	expect("tracing", true, true)
	s.Stopping()
	expect("stopping", true, false)
}
