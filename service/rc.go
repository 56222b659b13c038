//go:build linux || freebsd

package service

import (
	"errors"

	"github.com/kinspan/kinspan/deploy"
)

const rcScript = "/usr/local/etc/rc.d/" + Name

// rc is FreeBSD's rc.d.
type rc struct{ host }

func (r rc) install(o Options) error {
	if err := r.placeProgram(o.Program, unixProgram); err != nil {
		return err
	}
	if err := errors.Join(r.placeConfig(o), r.write(rcScript, deploy.RCScript, 0o555)); err != nil {
		return err
	}
	if err := r.stopIfRunning(); err != nil {
		return err
	}
	return r.run([]string{"sysrc", "kinspan_enable=YES"}, []string{"service", Name, "start"})
}

func (r rc) uninstall() error {
	if !r.has(rcScript) {
		return errNotInstalled
	}
	if err := r.stopIfRunning(); err != nil {
		return err
	}
	if err := r.run([]string{"sysrc", "-i", "-x", "kinspan_enable"}); err != nil {
		return err
	}
	return r.remove(rcScript)
}

// stopIfRunning uses the "one" commands, which work on a service that is not enabled.
func (r rc) stopIfRunning() error {
	if running := r.execute("service", Name, "onestatus") == nil; !running {
		return nil
	}
	return r.run([]string{"service", Name, "onestop"})
}
