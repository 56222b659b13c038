package otlp

import (
	"compress/gzip"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
)

// TestMain keeps the developer's own backend and proxy out of the tests.
func TestMain(m *testing.M) {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "OTEL_") || strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			_ = os.Unsetenv(name)
		}
	}
	os.Exit(m.Run())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eachProtocol(t *testing.T, test func(t *testing.T, protocol string)) {
	for _, protocol := range []string{protocolGRPC, protocolHTTP} {
		t.Run(protocol[:4], func(t *testing.T) { test(t, protocol) })
	}
}

// reply is what a backend says to one request, in either protocol.
type reply struct {
	code     codes.Code
	status   int
	message  string
	throttle bool
	rejected int64
	hang     bool
}

const throttleDelay = 3 * time.Second

type received struct {
	request              *collectorpb.ExportTraceServiceRequest
	path, auth, encoding string
}

// backend gives its replies in turn, and then accepts everything.
type backend struct {
	collectorpb.UnimplementedTraceServiceServer
	address string
	stop    func()

	mu       sync.Mutex
	replies  []reply
	accepted []received
}

func startBackend(t testing.TB, protocol, address string, security *tls.Config, replies ...reply) *backend {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	must(t, err)
	b := &backend{address: listener.Addr().String(), replies: replies}
	var serve func() error
	if protocol == protocolGRPC {
		var options []grpc.ServerOption
		if security != nil {
			options = append(options, grpc.Creds(credentials.NewTLS(security)))
		}
		server := grpc.NewServer(options...)
		collectorpb.RegisterTraceServiceServer(server, b)
		serve, b.stop = func() error { return server.Serve(listener) }, server.Stop
	} else {
		if security != nil {
			listener = tls.NewListener(listener, security)
		}
		server := &http.Server{Handler: b, ErrorLog: log.New(io.Discard, "", 0)}
		serve, b.stop = func() error { return server.Serve(listener) }, func() { _ = server.Close(); _ = listener.Close() }
	}
	go func() { _ = serve() }()
	t.Cleanup(b.stop)
	return b
}

func (b *backend) answer(ctx context.Context, r received) (reply, *collectorpb.ExportTraceServiceResponse) {
	var next reply
	b.mu.Lock()
	if len(b.replies) > 0 {
		next, b.replies = b.replies[0], b.replies[1:]
	}
	if next.status == 0 && !next.hang {
		b.accepted = append(b.accepted, r)
	}
	b.mu.Unlock()
	if next.hang {
		<-ctx.Done()
		next = reply{code: codes.DeadlineExceeded, status: http.StatusGatewayTimeout}
	}
	return next, &collectorpb.ExportTraceServiceResponse{
		PartialSuccess: &collectorpb.ExportTracePartialSuccess{RejectedSpans: next.rejected, ErrorMessage: next.message},
	}
}

func (b *backend) Export(ctx context.Context, request *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	next, response := b.answer(ctx, received{
		request:  request,
		auth:     strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ","),
		encoding: grpc.ServerTransportStreamFromContext(ctx).(interface{ RecvCompress() string }).RecvCompress(),
	})
	refusal := status.New(next.code, next.message)
	if next.throttle {
		refusal, _ = refusal.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(throttleDelay)})
	}
	return response, refusal.Err()
}

func (b *backend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	got := received{&collectorpb.ExportTraceServiceRequest{}, r.URL.Path, r.Header.Get("Authorization"), r.Header.Get("Content-Encoding")}
	if err := readRequest(r.Body, got); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	next, response := b.answer(r.Context(), got)
	w.Header().Set("Content-Type", mediaProtobuf)
	body, _ := proto.Marshal(response)
	if next.throttle {
		w.Header().Set("Retry-After", "3")
	}
	if next.status != 0 {
		w.WriteHeader(next.status)
		body, _ = proto.Marshal(status.New(next.code, next.message).Proto())
	}
	_, _ = w.Write(body)
}

func readRequest(body io.Reader, into received) (err error) {
	if into.encoding == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return err
		}
	}
	data, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	return proto.Unmarshal(data, into.request)
}

func (b *backend) requests() []received {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.accepted
}

func (b *backend) spans() (spans []*tracepb.Span) {
	for _, r := range b.requests() {
		for _, resource := range r.request.GetResourceSpans() {
			spans = append(spans, resource.GetScopeSpans()[0].GetSpans()...)
		}
	}
	return spans
}

// identity is a self-signed certificate for loopback, as files and in memory.
type identity struct {
	certificateFile, keyFile string
	pair                     tls.Certificate
	pool                     *x509.CertPool
}

func newIdentity(t *testing.T) identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	dir := t.TempDir()
	id := identity{certificateFile: filepath.Join(dir, "cert.pem"), keyFile: filepath.Join(dir, "key.pem"), pool: x509.NewCertPool()}
	must(t, os.WriteFile(id.certificateFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	must(t, os.WriteFile(id.keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	id.pair, err = tls.LoadX509KeyPair(id.certificateFile, id.keyFile)
	must(t, err)
	id.pool.AddCert(id.pair.Leaf)
	return id
}
