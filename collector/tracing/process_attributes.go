package tracing

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/argv"
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/collector/state"
)

func describeProgram(s *span.Span, program *event.Program) {
	text(s, semconv.ProcessExecutablePathKey, program.Path)
	text(s, semconv.ProcessExecutableNameKey, argv.Base(program.Path))
	if program.Image != program.Path {
		text(s, span.Image, program.Image)
	}
	list(s, semconv.ProcessCommandArgsKey, program.Args)
	text(s, semconv.ProcessCommandLineKey, program.CommandLine)
	flag(s, span.Truncated, program.Truncated)
}

func describeUser(s *span.Span, user event.User) {
	if uid, err := strconv.ParseInt(user.ID, 10, 64); err == nil {
		s.Attributes = append(s.Attributes, semconv.ProcessUserIDKey.Int64(uid))
	} else {
		text(s, semconv.UserIDKey, user.ID)
	}
	text(s, semconv.ProcessUserNameKey, user.Name)
	if token := user.Token; token != nil {
		s.Attributes = append(s.Attributes, span.Session.Int(token.Session))
		text(s, span.Integrity, token.Integrity)
		text(s, span.AppContainer, token.AppContainer)
	}
}

func describeFailure(s *span.Span, f state.Failure) {
	text(s, span.Explanation, f.Explanation)
	text(s, span.FailureCall, f.Call)
	text(s, span.FailureErrno, string(f.Err))
	text(s, span.FailureResource, f.Resource)
	// The look has shown that a closed folder on PATH didn't have the command either.
	if f.Err == "ENOENT" && s.Attributes.Text(span.ExecError) == "EACCES" {
		s.Attributes[slices.Index(s.Attributes, span.ExecError.String("EACCES"))] = span.ExecError.String("ENOENT")
		s.Message = span.Valid(fmt.Sprintf("could not execute %s: ENOENT", f.Resource))
	}
}

func describeUsage(s *span.Span, usage event.Usage) {
	if usage == (event.Usage{}) {
		return
	}
	s.Attributes = append(s.Attributes, span.CPUSeconds.Float64(usage.CPU.Seconds()))
	if usage.PeakMemory > 0 {
		s.Attributes = append(s.Attributes, span.PeakMemory.Int64(int64(usage.PeakMemory)))
	}
	if !usage.NoIO {
		s.Attributes = append(s.Attributes, span.ReadBytes.Int64(int64(usage.Read)), span.WrittenBytes.Int64(int64(usage.Written)))
	}
}

func describeExit(s *span.Span, p *state.Process) {
	if p.Ending != state.Exited {
		return
	}
	status := p.Status
	if status.Signal != "" {
		text(s, span.ExitSignal, status.Signal)
		if signal, seen := p.FatalSignal(); seen {
			number(s, span.ExitSenderPID, signal.SenderPID)
		}
		fail(s, status.Signal, "ended by "+status.Signal)
		return
	}
	s.Attributes = append(s.Attributes, semconv.ProcessExitCodeKey.Int64(status.Code))
	if !p.Failed() {
		return
	}
	errorType := cmp.Or(status.Name, strconv.FormatInt(status.Code, 10))
	message := "exited with " + errorType
	if failed := p.FailedExec(); failed != nil {
		message = fmt.Sprintf("could not execute %s: %s", failed.File.Path, failed.Err)
	}
	fail(s, errorType, message)
}
