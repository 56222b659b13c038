package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
)

// kinspanBin is the absolute path of the binary under test.
func kinspanBin(t *testing.T) string {
	t.Helper()
	path, err := buildKinspan()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// kinspan runs a command that needs neither the kernel nor a network, such as show.
func kinspan(t *testing.T, args ...string) result {
	t.Helper()
	return start(t, exec.Command(kinspanBin(t), args...)).wait()
}

var buildKinspan = sync.OnceValues(func() (string, error) {
	if given := os.Getenv("KINSPAN_BIN"); given != "" {
		return filepath.Abs(given)
	}
	path := filepath.Join(buildDir, "kinspan")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	// Either way, the build cache has most of it: from make, or from go test -race.
	mode, cgo := "-trimpath", "CGO_ENABLED=0"
	if underRaceDetector() {
		mode, cgo = "-race", "CGO_ENABLED=1"
	}
	build := exec.Command("go", "build", "-buildvcs=false", mode, "-o", path, "../cmd/kinspan")
	build.Env = append(os.Environ(), cgo)
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build kinspan, or set KINSPAN_BIN: %w\n%s", err, out)
	}
	return path, nil
})

func underRaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
