package bpf

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/kinspan/kinspan/collector/selector"
)

// cgroups is the version 2 hierarchy, which systemd also keeps on hybrid hosts.
type cgroups struct {
	mountPoint string
	// top is the mount's own cgroup, as /proc/PID/cgroup would spell it.
	top    string
	rootID uint64
}

func findCgroups() (cgroups, error) {
	mounts, err := procfs.GetMounts()
	if err != nil {
		return cgroups{}, fmt.Errorf("list mounts: %w", err)
	}
	for _, mount := range mounts {
		var stat unix.Stat_t
		if mount.FSType == "cgroup2" && unix.Stat(mount.MountPoint, &stat) == nil {
			return cgroups{mountPoint: mount.MountPoint, top: mount.Root, rootID: stat.Ino}, nil
		}
	}
	return cgroups{}, errors.New("--unit and --cgroup need cgroup version 2 mounted: mount it, or select by --name or --exe")
}

// below returns the part of name that is under top, or name itself.
func below(name, top string) string {
	if rest, found := strings.CutPrefix(name, strings.TrimSuffix(top, "/")+"/"); found {
		return "/" + rest
	}
	return name
}

// of returns a process's cgroup, from the top of the mount.
func (c cgroups) of(pid int) string {
	for line := range strings.Lines(string(readCapped(procPath(pid, "cgroup"), 64<<10))) {
		if name, found := strings.CutPrefix(line, "0::"); found {
			return below(strings.TrimSuffix(name, "\n"), c.top)
		}
	}
	return ""
}

// inCgroup is the twin of match_cgroup in select.h.
func inCgroup(s selector.Selector, cgroup string) bool {
	switch s.Kind {
	case selector.Unit:
		return slices.Contains(strings.Split(cgroup, "/"), s.Value)
	case selector.Cgroup:
		return strings.HasPrefix(path.Clean(cgroup)+"/", s.Value+"/")
	default:
		return false
	}
}
