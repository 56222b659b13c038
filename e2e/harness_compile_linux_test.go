package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// compile builds a C program in the sandbox, for what Go can't act out.
func (box *sandbox) compile(name, source string, flags ...string) string {
	box.t.Helper()
	if built := os.Getenv("KINSPAN_COMPILED"); built != "" {
		return copyFile(box.t, filepath.Join(built, name), box.path(name))
	}
	gcc := needTool(box.t, "gcc")
	build := func(source string) *process {
		cmd := exec.Command(gcc, append([]string{"-pthread", "-xc", "-", "-o", box.path(name)}, flags...)...)
		cmd.Stdin = strings.NewReader(source)
		return start(box.t, cmd)
	}
	if attempt := build(source); attempt.wait().code != 0 {
		if build("#include <errno.h>\nint main(void) { return errno; }").wait().code != 0 {
			unavailable(box.t, fmt.Errorf("gcc %v lacks a C library", flags))
		}
		attempt.fatal("it does not compile")
	}
	return box.path(name)
}
