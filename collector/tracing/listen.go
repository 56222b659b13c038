package tracing

import (
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
)

// listenerSpans makes a span of each listening socket, and of each failure to listen.
type listenerSpans struct {
	state *state.State
	out   *outbox
}

func (ls *listenerSpans) opened(l *state.Listener) {
	if l.Adopted {
		l.Node = l.Creator.Node.Child(l.Opened)
	} else {
		l.Node = nodeBelow(l.Creator, l.Opened)
	}
}

func (ls *listenerSpans) closed(l *state.Listener) { ls.out.finish(ls.spanOf(l), l.Node, l.Closed) }

func (ls *listenerSpans) failed(p *state.Process, e *event.ListenFailed) {
	s, now := ls.spanAt(p, e.Address), ls.state.Now()
	failWith(s, e.Err)
	ls.out.finish(s, nodeBelow(p, now), now)
}

func (ls *listenerSpans) continueOld() {
	for l := range ls.state.Listeners() {
		l.Node = ls.out.continued(l.Node, func() *span.Span { return ls.spanOf(l) })
	}
}

func (ls *listenerSpans) spanOf(l *state.Listener) *span.Span {
	s := ls.spanAt(l.Creator, l.Address)
	s.Attributes = append(s.Attributes, span.ListenAccepted.Int(l.Accepted))
	flag(s, span.Adopted, l.Adopted)
	flag(s, span.Unfinished, l.Unfinished)
	return s
}

func (ls *listenerSpans) spanAt(p *state.Process, address event.Address) *span.Span {
	s := ls.out.newSpan(span.KindListen, "listen "+shortPath(address.String()), p, 5)
	describeAddress(s, address, semconv.NetworkLocalAddressKey, semconv.NetworkLocalPortKey)
	return s
}
