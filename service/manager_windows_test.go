package service

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/windows/svc"
)

// idler runs until it is stopped, which the collector can't do under Wine.
type idler struct{}

func (idler) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (bool, uint32) {
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop}
	for request := range requests {
		if request.Cmd == svc.Stop {
			break
		}
	}
	return false, 0
}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "service" {
		_ = svc.Run(Name, idler{})
		return
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runningService returns the service's pid and its program's size.
func runningService(t *testing.T) (pid uint32, size int64) {
	t.Helper()
	manager, err := connect()
	must(t, err)
	defer func() { _ = manager.Disconnect() }()
	s, err := manager.OpenService(Name)
	must(t, err)
	defer s.Close()
	status, err := s.Query()
	must(t, err)
	if status.State != svc.Running {
		t.Fatalf("the service's status is %+v", status)
	}
	program, err := os.Stat(filepath.Join(os.Getenv("ProgramFiles"), Name, Name+".exe"))
	must(t, err)
	return status.ProcessId, program.Size()
}

func TestARunningServiceIsUpgradedAndRemoved(t *testing.T) {
	if os.Getenv("KINSPAN_DISPOSABLE_HOST") != "1" {
		t.Skip("it replaces this host's kinspan service: set KINSPAN_DISPOSABLE_HOST=1 to allow that")
	}
	self, err := os.Executable()
	must(t, err)
	dir, err := os.MkdirTemp("", "") // t.TempDir's clean-up fails under Wine 8
	must(t, err)
	options := Options{Program: self, ConfigPath: filepath.Join(dir, Name, "kinspan.yaml"), DefaultConfig: "first", Progress: io.Discard}
	must(t, Install(options))
	oldPID, oldSize := runningService(t)

	program, err := os.ReadFile(self)
	must(t, err)
	options.Program, options.DefaultConfig = filepath.Join(dir, "next.exe"), "second"
	must(t, os.WriteFile(options.Program, append(program, 0), 0o600))
	must(t, Install(options))
	if pid, size := runningService(t); pid == oldPID || size != oldSize+1 {
		t.Errorf("pid %d with %d bytes became pid %d with %d", oldPID, oldSize, pid, size)
	}

	must(t, Uninstall(io.Discard))
	if err := Uninstall(io.Discard); !errors.Is(err, errNotInstalled) {
		t.Errorf("a second uninstall: %v", err)
	}
	if config, err := os.ReadFile(options.ConfigPath); string(config) != "first" {
		t.Errorf("the configuration is %q (%v)", config, err)
	}
}
