package dtrace

import (
	"fmt"

	"github.com/kinspan/kinspan/collector/selector"
)

// maxSelectors bounds the clauses that run at every exec on the host.
const maxSelectors = 250

func checkSelectors(selectors []selector.Selector) error {
	if len(selectors) > maxSelectors {
		return fmt.Errorf("%d selectors are too many: the limit is %d", len(selectors), maxSelectors)
	}
	for _, s := range selectors {
		if s.Kind == selector.Unit || s.Kind == selector.Cgroup {
			return fmt.Errorf("%v: FreeBSD has no systemd units or cgroups: use --name, --exe or --pid", s)
		}
	}
	return nil
}
