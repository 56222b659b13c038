package container

import (
	"strings"
	"testing"

	"github.com/kinspan/kinspan/collector/event"
)

const (
	uid  = "74c13223-5a00-11e9-b385-42010a80018d"
	hash = "33d556edd3ae8ef21980288cef77ae8b"
)

var (
	id, otherID = strings.Repeat("a1", 32), strings.Repeat("b2", 32)
	spell       = strings.NewReplacer("UID", uid, "U_D", strings.ReplaceAll(uid, "-", "_"), "HASH", hash, "OTHER", otherID, "ID", id).Replace
)

func TestInCgroup(t *testing.T) {
	inPod, alone := event.Container{ID: id, PodUID: uid}, event.Container{ID: id}
	const burstable = "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-podU_D.slice"
	for name, c := range map[string]struct {
		cgroup string
		want   event.Container
	}{
		"containerd, systemd":   {burstable + "/cri-containerd-ID.scope", inPod},
		"containerd, cgroupfs":  {"/kubepods/besteffort/podUID/ID", inPod},
		"containerd, mixed":     {"/system.slice/containerd.service/kubepods-burstable-podU_D.slice:cri-containerd:ID", inPod},
		"CRI-O, systemd":        {"/kubepods.slice/kubepods-podU_D.slice/crio-ID.scope", inPod},
		"CRI-O with crun":       {burstable + "/crio-ID.scope/container", inPod},
		"CRI-O, cgroupfs":       {"/kubepods/podUID/crio-ID", inPod},
		"CRI-O's monitor":       {burstable + "/crio-conmon-ID.scope", event.Container{PodUID: uid}},
		"static pod":            {"/kubepods/burstable/podHASH/ID", event.Container{ID: id, PodUID: hash}},
		"from another pod":      {"/../../kubepods-besteffort-podU_D.slice/cri-containerd-ID.scope", inPod},
		"from the same pod":     {"/../cri-containerd-ID.scope", alone},
		"a node in a container": {"/docker/OTHER/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-podU_D.slice/cri-containerd-ID.scope", inPod},
		"Docker in a pod":       {"/kubepods/podUID/ID/docker/OTHER", inPod},
		"Docker, systemd":       {"/system.slice/docker-ID.scope", alone},
		"Docker in Docker":      {"/docker/OTHER/docker/ID", alone},
		"Podman":                {"/machine.slice/libpod-ID.scope/container", alone},
		"a service":             {"/system.slice/podman.service", event.Container{}},
		"a near miss":           {"/tripodUID/ID0", event.Container{}},
		"no cgroup":             {"", event.Container{}},
	} {
		if got := InCgroup(spell(c.cgroup)); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
