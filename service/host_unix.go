//go:build linux || freebsd

package service

import (
	"errors"
	"io/fs"
	"os"
	"strings"
)

// run stops at the first command that fails.
func (h host) run(commands ...[]string) error {
	for _, argv := range commands {
		if err := h.execute(argv...); err != nil {
			return err
		}
		h.tell("ran", strings.Join(argv, " "))
	}
	return nil
}

func (h host) remove(paths ...string) error {
	for _, path := range paths {
		if err := os.Remove(h.root + path); err == nil {
			h.tell("removed", path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
