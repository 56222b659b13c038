//go:build linux || freebsd

package service

import (
	"errors"
	"io"
	"os"
	"runtime"
)

const unixProgram = "/usr/local/bin/kinspan"

var errNotRoot = errors.New("changing services needs root: run it with sudo")

type manager interface {
	install(Options) error
	uninstall() error
}

func thisManager(progress io.Writer) manager {
	if runtime.GOOS == "freebsd" {
		return rc{thisHost(progress)}
	}
	return systemd{thisHost(progress)}
}

// Install sets the service to start at boot, and starts or restarts it.
func Install(o Options) error {
	if os.Geteuid() != 0 {
		return errNotRoot
	}
	return thisManager(o.Progress).install(o)
}

// Uninstall stops the service and removes its definition.
func Uninstall(progress io.Writer) error {
	if os.Geteuid() != 0 {
		return errNotRoot
	}
	return thisManager(progress).uninstall()
}
