//go:build linux || freebsd

package service

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kinspan/kinspan/deploy"
)

const (
	unit         = Name + ".service"
	ownUnit      = "/etc/systemd/system/" + unit
	packagedUnit = "/usr/lib/systemd/system/" + unit
	ownUser      = "/etc/sysusers.d/kinspan.conf"
)

var errPackaged = errors.New("the kinspan package owns the service here: use apt or dnf to upgrade or remove it, and systemctl to start or stop it")

type systemd struct{ host }

func (s systemd) install(o Options) error {
	if !s.has("/run/systemd/system") {
		return fmt.Errorf("systemd is not running here: have this host's supervisor run 'kinspan watch --config %s'", o.ConfigPath)
	}
	if s.has(packagedUnit) {
		return errPackaged
	}
	if err := s.placeProgram(o.Program, unixProgram); err != nil {
		return err
	}
	if err := errors.Join(
		s.placeConfig(o),
		s.write(ownUser, deploy.SystemdUser, 0o644),
		s.write(ownUnit, strings.Replace(deploy.SystemdUnit, "=/usr/bin/kinspan ", "="+unixProgram+" ", 1), 0o644),
	); err != nil {
		return err
	}
	// enable also has systemd read the unit again.
	if err := s.run([]string{"systemd-sysusers", ownUser}, []string{"systemctl", "enable", unit}); err != nil {
		return err
	}
	if err := s.run([]string{"systemctl", "restart", unit}); err != nil {
		return fmt.Errorf("the service is installed but did not start: see 'kinspan doctor' and 'journalctl -u kinspan' (%w)", err)
	}
	return nil
}

func (s systemd) uninstall() error {
	switch {
	case s.has(ownUnit):
	case s.has(packagedUnit):
		return errPackaged
	default:
		return errNotInstalled
	}
	if err := s.run([]string{"systemctl", "disable", "--now", unit}); err != nil {
		return err
	}
	if err := s.remove(ownUnit, ownUser); err != nil {
		return err
	}
	return s.run([]string{"systemctl", "daemon-reload"})
}
