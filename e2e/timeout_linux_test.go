package e2e

import (
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kinspan/kinspan/collector/span"
)

// withEnoughTime doubles a --timeout until the command gets ready before it runs out, which a busy host may delay.
func withEnoughTime(t *testing.T, gotReady func(timeout string) bool) {
	t.Helper()
	for timeout := 500 * time.Millisecond; !gotReady(timeout.String()); timeout *= 2 {
		if timeout > patience/4 {
			t.Fatal("the command never got ready")
		}
	}
}

func TestACommandThatTimesOutFailsThoughItExitsZero(t *testing.T) {
	t.Parallel()
	var box *sandbox
	var run traced
	withEnoughTime(t, func(timeout string) bool {
		box = newSandbox(t)
		run = box.run("--timeout", timeout, "--kill-after", "10m", "--history", "history", "--keep", "trouble",
			"sh", "-c", "trap 'kill -KILL $!; exit 0' TERM; sleep 600 & echo ready; wait")
		return strings.Contains(run.stdout, "ready")
	})
	equal(t, "exit code", run.code, 124)
	contains(t, kinspan(t, "jobs", "--failed", "--history", box.path("history")).stdout, "failed", "timed out, and then exited 0")
	hasAttrs(t, agentOf(t, run.spans), attrs{span.JobOutcome: span.OutcomeFailed, "process.exit.code": "0"})

	hasAttrs(t, agentOf(t, box.run("--timeout", "10m", "true").spans), attrs{span.JobOutcome: span.OutcomeOK})
}

func modesOf(terminal *os.File) unix.Termios {
	return *must(unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS))
}

func TestTimeoutAtAPasswordPromptRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	const prompt = `stty -echo; echo ready; read -r password`
	for name, c := range map[string]struct {
		redirect, command string
		isControlling     bool
	}{
		"controlling terminal":   {"</dev/null", "exec </dev/tty; " + prompt, true},
		"input alone":            {"", prompt, false},
		"foreground left behind": {"", "set -m; " + prompt, true},
	} {
		t.Run(name, func(t *testing.T) {
			withEnoughTime(t, func(timeout string) bool {
				box := newSandbox(t)
				user, program := openTerminal(t)
				before := modesOf(program)
				// The outer shell leads the session, so that the terminal outlives kinspan.
				cmd := box.command("sh", "-c", `"$@" `+c.redirect+`; echo "status $?"; exec sleep 600`, "sh",
					kinspanBin(t), "run", "--timeout", timeout, "sh", "-c", c.command)
				cmd.Stdin, cmd.SysProcAttr.Setctty = program, c.isControlling
				must(user.WriteString("half a password"))
				must(io.ReadFull(user, make([]byte, len("half a password")))) // its echo shows that the terminal has it
				p := box.startCommand(cmd)
				p.awaitOutput("status 124")
				if !strings.Contains(p.stdout(), "ready") {
					return false
				}
				equal(t, "modes", modesOf(program), before)
				must(user.WriteString("next\n"))
				line := make([]byte, 100)
				equal(t, "the next line", string(line[:must(program.Read(line))]), "next\n")
				return true
			})
		})
	}
}

func TestTimeoutLeavesAloneModesThatAreNotItsCommands(t *testing.T) {
	t.Parallel()
	// Each script starts kinspan, and changes the modes once the command has started.
	const started = `until [ -e started ] || ! kill -0 $!; do sleep 0.02; done`
	for name, c := range map[string]struct {
		script   string
		wantEcho bool
	}{
		"in the background": {`set -m; "$@" & ` + started + `; stty -echo`, false},
		"beside a pager":    {`stty -echo; "$@" & ` + started + `; stty echo`, true},
	} {
		t.Run(name, func(t *testing.T) {
			withEnoughTime(t, func(timeout string) bool {
				box := newSandbox(t)
				_, program := openTerminal(t)
				cmd := box.command("sh", "-c", c.script+`; touch changed; wait $!; echo "status $?"; exec sleep 600`, "sh",
					kinspanBin(t), "run", "--timeout", timeout, "sh", "-c", "touch started; until [ -e changed ]; do sleep 0.02; done; echo ready; exec sleep 600")
				cmd.Stdin, cmd.SysProcAttr.Setctty = program, true
				p := box.startCommand(cmd)
				p.awaitOutput("status 124")
				equal(t, "echo", modesOf(program).Lflag&unix.ECHO != 0, c.wantEcho)
				return strings.Contains(p.stdout(), "ready")
			})
		})
	}
}
