package otlp

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

// dialer records how far a connection got, which gRPC's errors tell only as text.
type dialer struct {
	credentials.TransportCredentials
	// latest is nil if nothing has been dialled since the last call. It holds nil after a handshake that worked.
	latest atomic.Pointer[error]
}

func (d *dialer) options(address string) []grpc.DialOption {
	options := []grpc.DialOption{grpc.WithTransportCredentials(d)}
	// Only gRPC's own dialer goes through a proxy.
	if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: "https", Host: address}}); proxy == nil {
		options = append(options, grpc.WithContextDialer(d.dial))
	}
	return options
}

func (d *dialer) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		d.latest.Store(&err)
	}
	return conn, err
}

func (d *dialer) ClientHandshake(ctx context.Context, authority string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := d.TransportCredentials.ClientHandshake(ctx, authority, raw)
	d.latest.Store(&err)
	return conn, info, err
}

// explain says why a call that never reached a gRPC server failed with the given message.
func (d *dialer) explain(message string) error {
	switch latest := d.latest.Swap(nil); {
	case latest == nil:
		return errors.New(message)
	case *latest != nil:
		return *latest
	default:
		return errors.New(message + " (if this port is not plain gRPC, use https:// or --protocol http/protobuf)")
	}
}
