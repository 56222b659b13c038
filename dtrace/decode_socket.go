package dtrace

import (
	"encoding/binary"
	"net/netip"

	"github.com/kinspan/kinspan/collector/event"
)

// From sys/socket.h and netinet/tcp_fsm.h.
const (
	familyUnix  = 1
	familyInet  = 2
	familyInet6 = 28

	tcpClosed = 0
)

// inetSockaddrSize covers the family, port and address of both internet families.
const inetSockaddrSize = 24

// parseSockaddr reads a struct sockaddr, whose first byte is its length and second its family.
func parseSockaddr(raw []byte, jail uint64) (address event.Address, ok bool) {
	address.Scope = jail
	port := binary.BigEndian.Uint16(raw[2:])
	switch raw[1] {
	case familyInet:
		address.IP = netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:])), port)
	case familyInet6:
		address.IP = netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[8:])).Unmap(), port)
	case familyUnix:
		address.Path = cString(raw[2:])
	default:
		return address, false
	}
	return address, true
}

func cString(raw []byte) string {
	for i, b := range raw {
		if b == 0 {
			return string(raw[:i])
		}
	}
	return string(raw)
}

// address returns the one in a record, and false if it is of no family that is traced.
func (d *decoder) address(r *record) (event.Address, bool) {
	raw := make([]byte, 0, inetSockaddrSize)
	for _, word := range []string{"word0", "word1", "word2"} {
		raw = binary.LittleEndian.AppendUint64(raw, r.uint64(word))
	}
	address, ok := parseSockaddr(raw, r.uint64("jail"))
	if !address.IP.IsValid() {
		address.Path = r.text
	}
	return address, ok && d.families.Has(event.Sockets)
}

func (r *record) socket() event.Object { return event.Object{Number: r.uint64("pcb")} }

// withRealPort replaces port 0 with the one that the kernel chose.
func (d *decoder) withRealPort(address event.Address, r *record) event.Address {
	if port := d.draftOf(r).port; port != 0 && address.IP.IsValid() {
		address.IP = netip.AddrPortFrom(address.IP.Addr(), port)
	}
	return address
}

func (d *decoder) bind(p *process, r *record) {
	address, ok := d.address(r)
	if !ok {
		return
	}
	if err := r.errno(); err != "" {
		d.deliver(&event.ListenFailed{Header: d.header(p, r), Address: address, Err: err})
		return
	}
	address = d.withRealPort(address, r)
	d.bound.Add(r.uint64("pcb"), address)
	d.deliver(&event.Bound{Header: d.header(p, r), Address: address})
}

func (d *decoder) listen(p *process, r *record) {
	address, bound := d.bound.Get(r.uint64("pcb"))
	d.bound.Remove(r.uint64("pcb"))
	// A different port means that the kernel has used an old socket's memory again.
	if port := d.draftOf(r).port; !bound || port != 0 && port != address.IP.Port() {
		address = event.Address{Scope: r.uint64("jail")}
		switch r.int("family") {
		case familyInet:
			address.IP = netip.AddrPortFrom(netip.IPv4Unspecified(), port)
		case familyInet6:
			address.IP = netip.AddrPortFrom(netip.IPv6Unspecified(), port)
		}
	}
	switch fd, err := r.int("fd"), r.errno(); {
	case !d.families.Has(event.Sockets):
	case err != "":
		d.deliver(&event.ListenFailed{Header: d.header(p, r), Address: address, Err: err})
	case p.fds[fd].Object != r.socket(): // or else only the backlog changes
		d.setFD(p, r, event.Descriptor{
			FD: fd, Kind: event.Listener, End: event.Read | event.Write, CloseOnExec: r.flag("cloexec"), Object: r.socket(), Address: &address,
		}, event.ByCreate)
	}
}

func (d *decoder) accept(p *process, r *record) {
	if listener := p.fds[r.int("fd")]; listener.Kind == event.Listener {
		d.deliver(&event.Accept{Header: d.header(p, r), Listener: listener.Object})
	}
}

// dial is TCP's first SYN, which is sent inside the call to connect.
func (d *decoder) dial(p *process, r *record) {
	if address, ok := d.address(r); ok {
		d.deliver(&event.Connect{Header: d.header(p, r), Socket: r.socket(), Address: address, Pending: true})
	}
}

// dialed is the end of the handshake. It can come before the call returns.
func (d *decoder) dialed(r *record) {
	e := &event.Connected{Header: event.Header{Time: d.now}, Socket: r.socket()}
	if r.int("state") == tcpClosed {
		if e.Err = r.errno(); e.Err == "" {
			e.Err = "ECANCELED"
		}
	}
	d.deliver(e)
}

// connect is the call's return.
func (d *decoder) connect(p *process, r *record) {
	address, ok := d.address(r)
	switch err := r.errno(); {
	case !ok, err == "EINPROGRESS", err == "EINTR", err == "EALREADY", err == "EISCONN":
		// None of these is an outcome.
	case r.flag("dialed"):
		d.deliver(&event.Connected{Header: d.header(p, r), Socket: r.socket(), Err: err})
	default:
		d.deliver(&event.Connect{Header: d.header(p, r), Socket: r.socket(), Address: address, Err: err})
	}
}
