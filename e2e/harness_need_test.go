package e2e

import (
	"os"
	"os/exec"
	"testing"
)

// unavailable skips a test that this host can't run, unless the host is meant to run them all.
func unavailable(t *testing.T, why error) {
	t.Helper()
	if os.Getenv("KINSPAN_REQUIRE_KERNEL") == "1" {
		t.Fatalf("KINSPAN_REQUIRE_KERNEL=1, but %v", why)
	}
	t.Skip(why)
}

// needTool returns the path of a program that not every host has.
func needTool(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		unavailable(t, err)
	}
	return path
}
