package e2e

import (
	"fmt"
	"os"
	"runtime"
	"testing"
)

// buildDir holds what is built once for all tests. Any user may read it.
var buildDir string

// Actors then act from their leader thread, and no sandbox can move that thread.
func init() { runtime.LockOSThread() }

func TestMain(m *testing.M) {
	actIfAsked()

	var err error
	if buildDir, err = makePublicDir(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}
