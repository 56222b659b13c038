package otlp

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

const (
	protocolGRPC = "grpc"
	protocolHTTP = "http/protobuf"
	httpPort     = "4318"
	tracesPath   = "/v1/traces"
)

// parseEndpoint leaves the scheme empty for a bare host:port. Its errors never
// quote the value, in which a password could be anywhere if it is malformed.
func parseEndpoint(endpoint setting) (*url.URL, error) {
	if endpoint.value == "" {
		return nil, errors.New("no OTLP endpoint: give --endpoint or set " + envPrefix + "ENDPOINT")
	}
	malformed := func(fault string) error {
		return fmt.Errorf("%s %s: write it like http://localhost:4317, https://host:4318 or host:4317", endpoint.name, fault)
	}
	raw := endpoint.value
	bare := !strings.Contains(raw, "://")
	if bare {
		raw = "//" + raw
	}
	u, err := url.Parse(raw)
	switch {
	case strings.Contains(raw, "@"):
		return nil, fmt.Errorf("%s holds credentials: move them to %sHEADERS, as in Authorization=Basic%%20<base64>", endpoint.name, envPrefix)
	case err != nil:
		return nil, malformed("is not a URL")
	case !bare && u.Scheme != "http" && u.Scheme != "https":
		return nil, malformed("has a scheme other than http or https")
	case u.Hostname() == "":
		return nil, malformed("has no host")
	case strings.Contains(u.Hostname(), ":") && !strings.HasPrefix(u.Host, "["):
		return nil, malformed("has an IPv6 address without [brackets]")
	case u.RawQuery != "" || u.Fragment != "":
		return nil, fmt.Errorf("%s has a query or fragment, which OTLP does not send: remove it, and put any token in %sHEADERS", endpoint.name, envPrefix)
	case u.Port() == "" && bare:
		return nil, malformed("has neither a scheme nor a port")
	}
	if port, err := strconv.ParseUint(cmp.Or(u.Port(), "80"), 10, 16); err != nil || port == 0 {
		return nil, malformed("has a port outside 1 to 65535")
	}
	return u, nil
}

func chooseProtocol(protocol setting, u *url.URL) (string, error) {
	switch chosen := strings.ToLower(protocol.value); {
	case chosen == protocolGRPC, chosen == protocolHTTP:
		return chosen, nil
	case chosen != "":
		return "", protocol.invalid("use grpc or http/protobuf")
	case u.Port() == httpPort:
		return protocolHTTP, nil
	}
	return protocolGRPC, nil
}

// completePath follows the OTLP rule that the variable shared by all signals
// is a base URL, while any other endpoint with a path is exact.
func completePath(u *url.URL, endpoint setting, protocol string) (*url.URL, error) {
	hasPath := strings.Trim(u.Path, "/") != ""
	switch {
	case protocol == protocolGRPC && hasPath:
		return nil, fmt.Errorf("%s has a path, which gRPC cannot use: remove it, or add --protocol http/protobuf", endpoint.name)
	case protocol == protocolGRPC:
	case !hasPath:
		u.Path = tracesPath
	case endpoint.name == envPrefix+"ENDPOINT" && !strings.HasSuffix(u.Path, tracesPath):
		u = u.JoinPath(tracesPath)
	}
	return u, nil
}

func hostPort(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
