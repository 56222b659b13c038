package tracing

import (
	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
)

// ListenerOpened implements state.Observer.
func (b *Builder) ListenerOpened(l *state.Listener) {
	if l.Adopted {
		l.Node = l.Creator.Node.Child(l.Opened)
	} else {
		l.Node = b.nodeBelow(l.Creator, l.Opened)
	}
}

// ListenerClosed implements state.Observer.
func (b *Builder) ListenerClosed(l *state.Listener) { b.finish(b.listenerSpan(l), l.Node, l.Closed) }

// ListenFailed implements state.Observer.
func (b *Builder) ListenFailed(p *state.Process, e *event.ListenFailed) {
	s, now := b.listenSpan(p, e.Address), b.state.Now()
	failWith(s, e.Err)
	b.finish(s, b.nodeBelow(p, now), now)
}

func (b *Builder) listenerSpan(l *state.Listener) *span.Span {
	s := b.listenSpan(l.Creator, l.Address)
	s.Attributes = append(s.Attributes, span.ListenAccepted.Int(l.Accepted))
	flag(s, span.Adopted, l.Adopted)
	flag(s, span.Unfinished, l.Unfinished)
	return s
}

func (b *Builder) listenSpan(p *state.Process, address event.Address) *span.Span {
	s := b.newSpan(span.KindListen, "listen "+shortPath(address.String()), p, 5)
	describeAddress(s, address, semconv.NetworkLocalAddressKey, semconv.NetworkLocalPortKey)
	return s
}

func describeAddress(s *span.Span, address event.Address, host, port attribute.Key) {
	text(s, semconv.NetworkTransportKey, address.Transport())
	if address.IP.IsValid() {
		s.Attributes = append(s.Attributes, host.String(address.IP.Addr().String()), port.Int(int(address.IP.Port())))
	} else {
		text(s, host, address.Path)
	}
}
