package dtrace

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kinspan/kinspan/collector/event"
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
		if len(s.Value) >= stringSize {
			return fmt.Errorf("--%s: longer than the limit of %d bytes", s.Kind, stringSize-1)
		}
	}
	return nil
}

// rule is one spelling of a selector.
type rule struct {
	selector.Selector
	agentName string
}

type rules []rule

func newRules(selectors []selector.Selector) (all rules) {
	for _, s := range selectors {
		all = append(all, rule{s, s.AgentName()})
	}
	return all
}

// onThisHost adds the absolute path and the link's target for each executable.
func (all rules) onThisHost() (spelled rules) {
	for _, r := range all {
		if r.Kind == selector.Exe {
			if absolute, err := filepath.Abs(r.Value); err == nil {
				r.Value = absolute
			}
			if target, err := filepath.EvalSymlinks(r.Value); err == nil && target != r.Value {
				spelled = append(spelled, rule{selector.Selector{Kind: r.Kind, Value: target}, r.agentName})
			}
		}
		spelled = append(spelled, r)
	}
	return spelled
}

// byProgram leaves out the pids, whose next holders are not the ones meant.
func (all rules) byProgram() rules {
	return slices.DeleteFunc(slices.Clone(all), func(r rule) bool { return r.Kind == selector.PID })
}

func (all rules) selectors() (selectors []selector.Selector) {
	for _, r := range all {
		selectors = append(selectors, r.Selector)
	}
	return selectors
}

// match returns the first rule that chooses a process, or -1.
func (all rules) match(pid int, program event.Program) int {
	return slices.IndexFunc(all, func(r rule) bool { return r.Matches(pid, program) })
}
