package bpf

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/selector"
	"github.com/kinspan/kinspan/container"
)

const (
	// podsEvery is short beside the time that a pod's sandbox and network take, so its containers are seldom adopted late.
	podsEvery = 200 * time.Millisecond
	podsRetry = 30 * time.Second
	// forkedWithoutExec is PF_FORKNOEXEC.
	forkedWithoutExec = 0x40
)

// pausePrograms hold a pod's namespaces open, and do nothing else.
var pausePrograms = []string{"/pause", "/usr/bin/pod"}

// podSpellings returns the pattern, which matches no cgroup but keeps the selector's
// number while it has no pod, and how the names of its pods' cgroups end.
func podSpellings(pattern string) ([]string, error) {
	pods, err := container.LocalKubelet().Pods()
	if err != nil {
		return nil, fmt.Errorf("list this node's pods, which needs the kubelet's /var/log/pods: %w", err)
	}
	values := []string{pattern}
	for _, pod := range pods {
		if matched, _ := path.Match(pattern, pod.Namespace+"/"+pod.Pod); matched {
			values = append(values, container.PodCgroupEndings(pod.PodUID)...)
		}
	}
	return values, nil
}

// followPods applies the selectors again when the pods that they stand for have changed.
func (s *Source) followPods(deliver func(event.Event)) {
	if !s.agents.byPod() || time.Now().Before(s.podsDue) {
		return
	}
	s.podsDue = time.Now().Add(podsEvery)
	if !s.agents.podsChanged() {
		return
	}
	if err := s.reselect(s.agents.selectors, deliver); err != nil {
		s.podsDue = time.Now().Add(podsRetry)
		s.warn(fmt.Errorf("new pods are not traced: %w", err))
	}
}

func (a *agents) podsChanged() bool {
	var then, now []string
	for _, r := range a.rules {
		if r.Kind == selector.Pod {
			then = append(then, r.Value)
		}
	}
	for _, s := range a.selectors {
		if s.Kind == selector.Pod {
			values, _ := podSpellings(s.Value)
			now = append(now, values...)
		}
	}
	return !slices.Equal(then, now)
}

// enteredPod returns the uid of the pod in whose container a runtime started the process, or "". It is the twin of match_pod in pod.h.
func enteredPod(pid int) string {
	uid := containerOf(pid).PodUID
	if uid == "" {
		return ""
	}
	process, err := procfs.NewProc(pid)
	if err != nil {
		return ""
	}
	// Until its exec it is still the runtime, and the kernel will catch it then.
	stat, err := process.Stat()
	if err != nil || stat.Flags&forkedWithoutExec != 0 || slices.Contains(pausePrograms, readLink(procPath(pid, "exe"))) ||
		readLink(procPath(pid, "ns/mnt")) == readLink(procPath(stat.PPID, "ns/mnt")) {
		return ""
	}
	return uid
}

func inPod(s selector.Selector, uid string) bool {
	return s.Kind == selector.Pod && uid != "" && strings.TrimPrefix(s.Value, "pod") == uid
}
