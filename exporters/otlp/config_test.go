package otlp

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type variables map[string]string

func (v variables) set(t *testing.T) {
	for suffix, value := range v {
		t.Setenv(envPrefix+suffix, value)
	}
}

func TestConfigured(t *testing.T) {
	if Configured(Options{Protocol: "grpc"}) || !Configured(Options{Endpoint: "localhost:1"}) {
		t.Error("only the endpoint flag should count")
	}
	for _, suffix := range []string{"ENDPOINT", "TRACES_ENDPOINT"} {
		t.Run(suffix, func(t *testing.T) {
			variables{suffix: "localhost:1"}.set(t)
			if !Configured(Options{}) {
				t.Error("the variable was ignored")
			}
		})
	}
}

func TestEndpoints(t *testing.T) {
	for _, c := range []struct {
		opts Options
		env  variables
		want string
	}{
		{Options{Endpoint: "localhost:4317"}, nil, "grpc http://localhost:4317"},
		{Options{Endpoint: "[::1]:4318"}, nil, "http/protobuf http://[::1]:4318/v1/traces"},
		{Options{Endpoint: "h.test:4317"}, nil, "grpc https://h.test:4317"},
		{Options{Endpoint: "h.test:4317"}, variables{"INSECURE": "TRUE"}, "grpc http://h.test:4317"},
		{Options{Endpoint: "127.0.0.1:4317"}, variables{"INSECURE": "true", "TRACES_INSECURE": "false"}, "grpc https://127.0.0.1:4317"},
		{Options{Endpoint: "https://h.test"}, variables{"INSECURE": "true"}, "grpc https://h.test"},
		{Options{Endpoint: "HTTP://h.test:4318/"}, nil, "http/protobuf http://h.test:4318/v1/traces"},
		{Options{Endpoint: "http://h.test:4318", Protocol: "grpc"}, variables{"PROTOCOL": "nonsense", "TRACES_ENDPOINT": "://"}, "grpc http://h.test:4318"},
		{Options{Endpoint: "https://h.test/in", Protocol: "http/protobuf"}, nil, "http/protobuf https://h.test/in"},
		{Options{}, variables{"ENDPOINT": "https://h.test/otlp/", "PROTOCOL": "http/protobuf"}, "http/protobuf https://h.test/otlp/v1/traces"},
		{Options{}, variables{"ENDPOINT": "http://h.test:4318/v1/traces"}, "http/protobuf http://h.test:4318/v1/traces"},
		{Options{}, variables{"ENDPOINT": "http://other.test", "TRACES_ENDPOINT": "http://h.test:4318/in"}, "http/protobuf http://h.test:4318/in"},
	} {
		t.Run(c.want, func(t *testing.T) {
			c.env.set(t)
			got, err := loadConfig(c.opts)
			must(t, err)
			if got.protocol+" "+got.url.String() != c.want || (got.tls != nil) != (got.url.Scheme == "https") {
				t.Errorf("got %s %s, TLS %v", got.protocol, got.url, got.tls != nil)
			}
		})
	}
}

func TestConfiguredHeadersYieldToTheVariable(t *testing.T) {
	variables{"HEADERS": "AUTHORIZATION=variable"}.set(t)
	got, err := loadConfig(Options{Endpoint: "localhost:1", Headers: map[string]string{"Authorization": "file", "Tenant": "100%"}})
	must(t, err)
	if want := map[string]string{"authorization": "variable", "tenant": "100%"}; !maps.Equal(got.headers, want) {
		t.Errorf("got %v", got.headers)
	}
}

func TestBadSettings(t *testing.T) {
	empty := filepath.Join(t.TempDir(), "empty")
	must(t, os.WriteFile(empty, nil, 0o600))
	local := Options{Endpoint: "localhost:1"}
	for _, c := range []struct {
		opts Options
		env  variables
		want string
	}{
		{Options{}, nil, "no OTLP endpoint"},
		{Options{Endpoint: "localhost"}, nil, "--endpoint has neither a scheme nor a port"},
		{Options{Endpoint: "ftp://localhost"}, nil, "scheme other than"},
		{Options{Endpoint: "http://"}, nil, "has no host"},
		{Options{Endpoint: "localhost:99999"}, nil, "port outside"},
		{Options{Endpoint: "http://user:SECRET"}, nil, "is not a URL"},
		{Options{Endpoint: "http://user:SECRET@localhost"}, nil, "holds credentials"},
		{Options{Endpoint: "http://localhost?key=SECRET"}, nil, "has a query"},
		{Options{Endpoint: "http://localhost/v1/traces"}, nil, "--protocol http/protobuf"},
		{Options{Endpoint: "localhost:1", Protocol: "http/json"}, nil, "use grpc or http/protobuf"},
		{Options{}, variables{"TRACES_ENDPOINT": "a b:1"}, "TRACES_ENDPOINT is not a URL"},
		{Options{Endpoint: "localhost:1", Headers: map[string]string{"Token: SECRET": ""}}, nil, "name is malformed"},
		{Options{Endpoint: "localhost:1", Headers: map[string]string{"Token": "SECRET\n"}}, nil, "Token is malformed"},
		{local, variables{"COMPRESSION": "zs\ntd"}, "use gzip or none"},
		{local, variables{"TIMEOUT": "10s"}, "milliseconds"},
		{local, variables{"INSECURE": "yes"}, "use true or false"},
		{local, variables{"HEADERS": "a=b,Authorization: SECRET"}, "entry 2 is malformed"},
		{local, variables{"HEADERS": "a=SECRET%0a"}, "entry 1 is malformed"},
		{local, variables{"HEADERS": "a=SECRET%"}, "entry 1 is malformed"},
		{local, variables{"CERTIFICATE": empty + ".missing"}, "cannot read"},
		{local, variables{"CERTIFICATE": empty}, "holds no certificate"},
		{local, variables{"CLIENT_KEY": empty}, "set both"},
		{local, variables{"CLIENT_CERTIFICATE": empty, "CLIENT_KEY": empty}, "PEM"},
		{local, variables{"CLIENT_CERTIFICATE": empty, "CLIENT_KEY": "-----BEGIN KEY-----\nSECRET"}, "not a path"},
	} {
		t.Run(c.want, func(t *testing.T) {
			c.env.set(t)
			_, err := New(t.Context(), c.opts)
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "SECRET") || strings.Contains(err.Error(), "\n") {
				t.Errorf("got %q", err)
			}
		})
	}
}
