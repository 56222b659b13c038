package dtrace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kinspan/kinspan/collector/event"
)

// maxRestarts is how many runs in a row may end early before tracing is given up.
const maxRestarts = 5

// Run implements event.Source.
func (s *Source) Run(ctx context.Context, deliver func(event.Event)) error {
	s.deliver = deliver
	failures := 0
	for {
		began := time.Now()
		err := s.readUntilExit(ctx)
		if time.Since(began) >= s.timing.stable {
			failures = 0
		}
		for err != nil {
			failures++
			if failures > maxRestarts {
				return fmt.Errorf("tracing has stopped after %d restarts: %w", maxRestarts, err)
			}
			s.warn(fmt.Errorf("restarting dtrace: %w", err))
			select {
			case <-time.After(s.timing.retry << (failures - 1)):
			case <-ctx.Done():
				s.decoder.Lose(1)
				return nil
			}
			err = s.start()
		}
		if ctx.Err() != nil {
			s.child.Stop()
			s.decodeBacklog()
			return nil
		}
	}
}

// handle takes each event from the decoder.
func (s *Source) handle(e event.Event) {
	s.deliver(e)
	// The adoptions wait for the first event, since until then the decoder has no timestamp for them.
	adopted := s.adopted
	s.adopted = nil
	for _, running := range adopted {
		s.decoder.Adopt(running)
	}
	s.census.Observe(e)
}

// readUntilExit decodes one run of dtrace. It returns nil when ctx is done, or else why the run is over.
func (s *Source) readUntilExit(ctx context.Context) error {
	silence := time.NewTimer(s.timing.stall)
	defer silence.Stop()
	s.decodeBacklog()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.child.Ready():
			if s.decodeBacklog() {
				silence.Reset(s.timing.stall)
			}
		case <-s.child.Done():
			s.decodeBacklog()
			return s.child.Err()
		case <-silence.C:
			if s.decodeBacklog() { // the collector was blocked, not dtrace
				silence.Reset(s.timing.stall)
				continue
			}
			s.child.Stop()
			s.decodeBacklog()
			return errors.New("dtrace printed nothing for " + s.timing.stall.String())
		}
	}
}

// decodeBacklog decodes what dtrace has printed, and reports whether there were any records.
func (s *Source) decodeBacklog() bool {
	taken := s.child.Take(s.spare)
	for line := range bytes.Lines(taken.Records) {
		if err := s.decoder.Line(line[:len(line)-1]); err != nil {
			s.warnLimited(fmt.Errorf("skipped a line of dtrace's output: %w", err))
			s.decoder.Lose(1)
		}
	}
	for _, message := range taken.Messages {
		s.warnLimited(errors.New(message))
	}
	if taken.Lost > 0 {
		s.decoder.Lose(taken.Lost)
	}
	s.spare = taken.Records
	return len(taken.Records) > 0
}

// warnLimited is for warnings that could repeat without end.
func (s *Source) warnLimited(err error) {
	s.warnings++
	if s.warnings <= maxWarnings {
		s.warn(err)
	}
}
