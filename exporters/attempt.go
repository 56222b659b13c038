package exporters

import (
	"errors"

	"github.com/kinspan/kinspan/collector/span"
)

// attempt is one request to a destination, and its outcome.
type attempt struct {
	spans []*span.Span
	// atExit is set if the queue was closed before the request began.
	atExit bool
	// SendError is zero for a plain success.
	SendError
}

func (a *attempt) setError(err error) {
	if detailed, ok := errors.AsType[*SendError](err); ok {
		a.SendError = *detailed
	} else if err != nil {
		a.giveUp(err)
	}
}

// giveUp counts all the spans as refused for good.
func (a *attempt) giveUp(cause error) { a.SendError = SendError{Err: cause, Lost: len(a.spans)} }

func (a *attempt) arrived() int { return len(a.spans) - a.Lost - len(a.Retry) }

// progressed reports whether any span arrived, or was refused for good.
func (a *attempt) progressed() bool { return len(a.Retry) < len(a.spans) }

// unreachable reports whether spans are left because the destination is out of service.
func (a *attempt) unreachable() bool { return len(a.Retry) > 0 && a.Unreachable }

// refused reports whether spans are left although it answered: it is busy, or they can never be sent.
func (a *attempt) refused() bool { return len(a.Retry) > 0 && !a.Unreachable }
