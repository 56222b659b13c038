package otlp

import (
	"context"
	"errors"
	"net/url"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/kinspan/kinspan/internal/wire"
)

type grpcTransport struct {
	config config
	// conn is nil after a failure to connect.
	conn   *grpc.ClientConn
	client otlptrace.Client
	dialer *dialer
	// latest is the last request's outcome. intercept records it, as the client's errors hide the details.
	latest outcome
}

func newGRPCTransport(ctx context.Context, c config) (*grpcTransport, error) {
	t := &grpcTransport{config: c}
	return t, t.open(ctx)
}

// open prepares a connection, which is dialled on its first use.
func (t *grpcTransport) open(ctx context.Context) error {
	security := insecure.NewCredentials()
	if t.config.tls != nil {
		security = credentials.NewTLS(t.config.tls)
	}
	t.dialer = &dialer{TransportCredentials: security}
	options := append(t.dialer.options(hostPort(t.config.url)), grpc.WithUserAgent(wire.Scope), grpc.WithUnaryInterceptor(t.intercept))
	if t.config.gzip {
		options = append(options, grpc.WithDefaultCallOptions(grpc.UseCompressor(gzip.Name)))
	}
	target := url.URL{Scheme: "passthrough", Path: "/" + hostPort(t.config.url)}
	conn, err := grpc.NewClient(target.String(), options...)
	if err != nil {
		return err
	}
	client := otlptracegrpc.NewClient(
		otlptracegrpc.WithGRPCConn(conn),
		otlptracegrpc.WithHeaders(t.config.headers),
		otlptracegrpc.WithTimeout(0),
		otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig{Enabled: false}),
	)
	if err := client.Start(ctx); err != nil {
		return errors.Join(err, conn.Close())
	}
	t.conn, t.client = conn, client
	return nil
}

func (t *grpcTransport) upload(ctx context.Context, resources []*tracepb.ResourceSpans) outcome {
	if t.conn == nil {
		if err := t.open(ctx); err != nil {
			return noAnswer(err)
		}
	}
	t.latest = outcome{}
	if err := t.client.UploadTraces(ctx, resources); err != nil && t.latest.err == nil {
		return outcome{err: err}
	}
	if t.latest.unreachable {
		// A failed connection refuses calls until its own backoff ends. Closing it makes every
		// retry dial again, which matters most for the last retry.
		_ = t.close(ctx)
	}
	return t.latest
}

func (t *grpcTransport) intercept(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption,
) error {
	var server peer.Peer // which stays empty unless the server has spoken gRPC
	err := invoke(ctx, method, request, reply, conn, append(opts, grpc.Peer(&server))...)
	if server.Addr != nil {
		t.dialer.latest.Store(nil)
	}
	switch s := status.Convert(err); {
	case err == nil:
		response, _ := reply.(*collectorpb.ExportTraceServiceResponse)
		t.latest = success(response)
	case ctx.Err() != nil:
		t.latest = noAnswer(ctx.Err())
	case s.Code() == codes.Unavailable && conn.GetState() != connectivity.Ready:
		t.latest = noAnswer(t.dialer.explain(s.Message()))
	default:
		t.latest = grpcRefusal(s)
	}
	return err
}

// grpcRefusal applies OTLP's table of retryable codes.
func grpcRefusal(s *status.Status) outcome {
	o := outcome{err: answer("gRPC status "+s.Code().String(), s.Message())}
	throttled := false
	for _, detail := range s.Details() {
		if info, ok := detail.(*errdetails.RetryInfo); ok {
			throttled, o.after = true, info.GetRetryDelay().AsDuration()
		}
	}
	switch s.Code() {
	case codes.Canceled, codes.DeadlineExceeded, codes.Aborted, codes.OutOfRange, codes.Unavailable, codes.DataLoss:
		o.retry = true
	case codes.ResourceExhausted:
		o.retry, o.doubtful = throttled, true // Tempo 2 throttles with no RetryInfo
	case codes.Internal, codes.Unknown: // Unknown is what gRPC makes of a proxy's HTTP 500
		o.doubtful = true
	case codes.Unauthenticated, codes.PermissionDenied, codes.Unimplemented:
		o.denied = true
	}
	return o
}

func (t *grpcTransport) close(ctx context.Context) error {
	conn := t.conn
	if conn == nil {
		return nil
	}
	t.conn = nil
	return errors.Join(t.client.Stop(ctx), conn.Close())
}
