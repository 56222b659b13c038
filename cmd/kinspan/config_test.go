package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAnEndpointMayHaveAPathUnlessTheFileSaysGRPC(t *testing.T) {
	for protocol, valid := range map[string]bool{"protocol: http/protobuf": true, "": true, "protocol: grpc": false} {
		path := filepath.Join(t.TempDir(), "kinspan.yaml")
		if err := os.WriteFile(path, []byte("endpoint: https://127.0.0.1:1/otlp/v1/traces\n"+protocol), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := checkedConfig(path); (err == nil) != valid {
			t.Errorf("with %q: %v", protocol, err)
		}
	}
}
