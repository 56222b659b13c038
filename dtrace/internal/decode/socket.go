package decode

import (
	"cmp"
	"encoding/binary"
	"net/netip"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/dtrace/internal/freebsd"
	"github.com/kinspan/kinspan/dtrace/internal/record"
)

// tcpClosed is TCPS_CLOSED, from netinet/tcp_fsm.h.
const tcpClosed = 0

// inetSockaddrSize covers the family, port and address of both internet families.
const inetSockaddrSize = 24

// socketCalls decodes the calls that listen and connect.
type socketCalls struct {
	out     *output
	pending pendingParts
	fds     *fdTables
	wanted  bool
	// bound has the address of each socket that is bound and does not yet listen.
	bound *simplelru.LRU[uint64, event.Address]
}

// address returns a record's socket address, and false if its family is not traced.
func (c *socketCalls) address(r *record.Record) (event.Address, bool) {
	raw := make([]byte, 0, inetSockaddrSize)
	for _, word := range []string{"word0", "word1", "word2"} {
		raw = binary.LittleEndian.AppendUint64(raw, r.Uint64(word))
	}
	address, ok := freebsd.ParseSockaddr(raw, r.Uint64("jail"))
	if !address.IP.IsValid() {
		address.Path = r.Text
	}
	return address, ok && c.wanted
}

func socketOf(r *record.Record) event.Object { return event.Object{Number: r.Uint64("pcb")} }

// withRealPort replaces port 0 with the one that the kernel chose.
func (c *socketCalls) withRealPort(address event.Address, r *record.Record) event.Address {
	if port := c.pending.of(r).port; port != 0 && address.IP.IsValid() {
		address.IP = netip.AddrPortFrom(address.IP.Addr(), port)
	}
	return address
}

func (c *socketCalls) bind(p *process, r *record.Record) {
	address, ok := c.address(r)
	if !ok {
		return
	}
	if err := errnoOf(r); err != "" {
		c.out.deliver(&event.ListenFailed{Header: c.out.header(p, r), Address: address, Err: err})
		return
	}
	address = c.withRealPort(address, r)
	c.bound.Add(r.Uint64("pcb"), address)
	c.out.deliver(&event.Bound{Header: c.out.header(p, r), Address: address})
}

func (c *socketCalls) listen(p *process, r *record.Record) {
	address, bound := c.bound.Get(r.Uint64("pcb"))
	c.bound.Remove(r.Uint64("pcb"))
	port := c.pending.of(r).port
	// A different port means that the entry is stale: the kernel has reused an old socket's memory.
	stale := port != 0 && port != address.IP.Port()
	if !bound || stale {
		address = event.Address{Scope: r.Uint64("jail")}
		switch r.Int("family") {
		case freebsd.FamilyInet:
			address.IP = netip.AddrPortFrom(netip.IPv4Unspecified(), port)
		case freebsd.FamilyInet6:
			address.IP = netip.AddrPortFrom(netip.IPv6Unspecified(), port)
		}
	}
	if !c.wanted {
		return
	}
	fd, err := r.Int("fd"), errnoOf(r)
	switch {
	case err != "":
		c.out.deliver(&event.ListenFailed{Header: c.out.header(p, r), Address: address, Err: err})
	case p.fds[fd].Object != socketOf(r): // a second listen changes only the backlog
		c.fds.set(p, r, event.Descriptor{
			FD: fd, Kind: event.Listener, End: event.Read | event.Write, CloseOnExec: r.Bool("cloexec"), Object: socketOf(r), Address: &address,
		}, event.ByCreate)
	}
}

func (c *socketCalls) accept(p *process, r *record.Record) {
	if listener := p.fds[r.Int("fd")]; listener.Kind == event.Listener {
		c.out.deliver(&event.Accept{Header: c.out.header(p, r), Listener: listener.Object})
	}
}

// dial handles TCP's first SYN, which is sent inside the call to connect.
func (c *socketCalls) dial(p *process, r *record.Record) {
	if address, ok := c.address(r); ok {
		c.out.deliver(&event.Connect{Header: c.out.header(p, r), Socket: socketOf(r), Address: address, Pending: true})
	}
}

// dialed handles the end of the handshake, which can come before connect returns.
func (c *socketCalls) dialed(r *record.Record) {
	e := &event.Connected{Header: event.Header{Time: c.out.now()}, Socket: socketOf(r)}
	if r.Int("state") == tcpClosed {
		e.Err = cmp.Or(errnoOf(r), "ECANCELED")
	}
	c.out.deliver(e)
}

// connect handles the return of the connect call.
func (c *socketCalls) connect(p *process, r *record.Record) {
	address, ok := c.address(r)
	if !ok {
		return
	}
	switch err := errnoOf(r); {
	case err == "EINPROGRESS", err == "EINTR", err == "EALREADY", err == "EISCONN":
		// None of these errors means that the connect has ended.
	case r.Bool("dialed"):
		c.out.deliver(&event.Connected{Header: c.out.header(p, r), Socket: socketOf(r), Err: err})
	default:
		c.out.deliver(&event.Connect{Header: c.out.header(p, r), Socket: socketOf(r), Address: address, Err: err})
	}
}
