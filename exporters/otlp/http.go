package otlp

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

const (
	maxResponseBytes = 64 << 10
	mediaProtobuf    = "application/x-protobuf"
	mediaJSON        = "application/json"
	mediaHTML        = "text/html"
)

type httpTransport struct {
	base   *http.Transport
	client otlptrace.Client
	// latest is the last request's outcome. RoundTrip records it, as the client's errors hide the details.
	latest *outcome
}

func newHTTPTransport(ctx context.Context, c config) (*httpTransport, error) {
	t := &httpTransport{base: &http.Transport{
		Proxy:             http.ProxyFromEnvironment,
		TLSClientConfig:   c.tls,
		ForceAttemptHTTP2: true,
		IdleConnTimeout:   90 * time.Second,
	}}
	compression := otlptracehttp.NoCompression
	if c.gzip {
		compression = otlptracehttp.GzipCompression
	}
	t.client = otlptracehttp.NewClient(
		otlptracehttp.WithHTTPClient(&http.Client{
			Transport: t,
			// A redirect would take the headers elsewhere, or turn the POST into a GET.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}),
		otlptracehttp.WithEndpointURL(c.url.String()),
		otlptracehttp.WithEncoding(otlptracehttp.EncodingProtobuf),
		otlptracehttp.WithHeaders(c.headers),
		otlptracehttp.WithCompression(compression),
		// The transport handles TLS. This clears the TLS settings that the client read from the environment.
		otlptracehttp.WithTLSClientConfig(nil),
		otlptracehttp.WithRetry(otlptracehttp.RetryConfig{Enabled: false}),
	)
	return t, t.client.Start(ctx)
}

func (t *httpTransport) upload(ctx context.Context, resources []*tracepb.ResourceSpans) outcome {
	t.latest = nil
	err := t.client.UploadTraces(ctx, resources)
	switch {
	case t.latest != nil:
		return *t.latest
	case ctx.Err() != nil:
		return noAnswer(ctx.Err())
	}
	return outcome{err: err}
}

// RoundTrip implements http.RoundTripper.
func (t *httpTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	var answered atomic.Bool
	ctx := httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{GotFirstResponseByte: func() { answered.Store(true) }})
	response, err := t.base.RoundTrip(request.WithContext(ctx))
	if err != nil {
		if answered.Load() && ctx.Err() == nil {
			err = fmt.Errorf("the answer was cut short, or was not HTTP (if this port is gRPC, use --protocol grpc): %w", err)
		}
		t.latest = new(noAnswer(err))
		return nil, err
	}
	// The status code already says whether the spans were accepted, so a broken body only costs detail.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
	_ = response.Body.Close()
	t.latest = new(judge(response, body))
	response.Body = http.NoBody
	return response, nil
}

// judge applies OTLP's rules for HTTP responses.
func judge(response *http.Response, body []byte) outcome {
	media, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if response.StatusCode/100 == 2 {
		if media == mediaHTML && len(body) > 0 {
			return outcome{err: fmt.Errorf("it answered with a web page: use the backend's OTLP port, usually %s", httpPort), denied: true}
		}
		var reply collectorpb.ExportTraceServiceResponse
		decode(media, body, &reply)
		return success(&reply)
	}

	var reply statuspb.Status
	decode(media, body, &reply)
	detail := reply.GetMessage()
	if media != mediaProtobuf && media != mediaHTML {
		detail = cmp.Or(detail, string(bytes.TrimSpace(body)))
	}
	o := outcome{err: answer("HTTP status "+response.Status, detail)}
	switch response.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		o.retry, o.after = true, retryAfter(response.Header.Get("Retry-After"))
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusProxyAuthRequired:
		o.denied = true
	case http.StatusRequestTimeout, http.StatusRequestEntityTooLarge:
		o.doubtful = true
	default:
		o.denied = response.StatusCode/100 == 3 // as to a login page
		o.doubtful = response.StatusCode/100 >= 5
	}
	return o
}

// decode leaves message empty if the body can't be decoded.
func decode(media string, body []byte, message proto.Message) {
	var err error
	switch media {
	case mediaProtobuf:
		err = proto.Unmarshal(body, message)
	case mediaJSON:
		err = protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(body, message)
	}
	if err != nil {
		proto.Reset(message)
	}
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}

func (t *httpTransport) close(ctx context.Context) error {
	t.base.CloseIdleConnections()
	return t.client.Stop(ctx)
}
