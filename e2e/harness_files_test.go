package e2e

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// makePublicDir makes a folder that any user may enter, with a path that is free of links and short enough for sockets.
func makePublicDir() (string, error) {
	dir, err := os.MkdirTemp("", "ks")
	if err != nil {
		return "", err
	}
	if err := os.Chmod(dir, 0o755); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// uniqueName makes a name that nothing else on the host has, so that a selector finds only the test's own.
func uniqueName(prefix string) string { return prefix + strings.ToLower(rand.Text()[:10]) }

// writeFile writes an executable file, and the folders above it.
func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	noError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	forkLock.RLock()
	defer forkLock.RUnlock()
	noError(t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	noError(t, err)
	return string(content)
}

func copyFile(t *testing.T, from, to string) string {
	t.Helper()
	return writeFile(t, to, readFile(t, from))
}
