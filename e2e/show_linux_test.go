package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestShow(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	box.write("first", "#!/bin/sh\nexit 3\n")
	box.write("second", "#!/bin/sh\n./below; exit 4\n")
	box.write("below", "#!/bin/sh\nkill -KILL $$\n")
	run := box.run(box.write("agent", "#!/bin/sh\nexec 2>&-; ./first; ./second; true\n"))

	t.Run("prints the tree that run did", func(t *testing.T) {
		contains(t, run.stderr, "exit 3", "exit 4", "SIGKILL")
		equal(t, "tree", strings.TrimSpace(kinspan(t, "show", run.output).stdout), strings.TrimSpace(run.stderr))
	})
	t.Run("keeps one process and what is below it", func(t *testing.T) {
		tree := kinspan(t, "show", "--pid", fmt.Sprint(pidOf(run.spans.named("second").one(t))), run.output).stdout
		contains(t, tree, "second", "below")
		lacks(t, tree, "first")
		refused(t, kinspan(t, "show", "--pid", "4194305", run.output), 2, "leave out --pid")
	})
	t.Run("reads a file whose last line was cut off", func(t *testing.T) {
		whole := readFile(t, run.output)
		r := kinspan(t, "show", box.write("cut", whole+whole[:100]))
		equal(t, "exit code", r.code, 0)
		contains(t, r.stdout, "first", "below")
		contains(t, r.stderr, "cut off")
	})
}
