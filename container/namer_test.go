package container

import (
	"io/fs"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/kinspan/kinspan/collector/event"
)

var (
	ids      = event.Container{ID: id, PodUID: uid}
	podNamed = event.Container{ID: id, PodUID: uid, Namespace: "ci", Pod: "runner-0"}
	allNamed = event.Container{ID: id, PodUID: uid, Namespace: "ci", Pod: "runner-0", Name: "build-2"}
)

func link(target string) *fstest.MapFile {
	return &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(spell(target))}
}

func nodeLogs() fstest.MapFS {
	return fstest.MapFS{
		spell("pods/ci_runner-0_UID"):             {Mode: fs.ModeDir},
		spell("pods/kube-system_etcd_HASH"):       {Mode: fs.ModeDir},
		"pods/lost+found":                         {Mode: fs.ModeDir},
		spell("containers/etcd_x_etcd-OTHER.log"): link("/var/log/pods/kube-system_etcd_HASH/etcd/0.log"),
		"containers/cut-a1.log":                   link("/var/log/pods/kube-system_etcd_HASH/cut/0.log"),
		spell("containers/not-a-link-ID.log"):     {},
	}
}

func expect(t *testing.T, when string, got, want event.Container) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", when, got, want)
	}
}

func TestNamesArriveLateAndOutlastThePod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logs := nodeLogs()
		namer := NewNamer(Kubelet{logs})
		expect(t, "before the link", namer.Name(ids), podNamed)
		logs[spell("containers/runner-0_ci_build-2-ID.log")] = link("/var/log/pods/ci_runner-0_UID/build-2/3.log")
		expect(t, "within the gap", namer.Name(ids), podNamed)
		time.Sleep(firstGap)
		expect(t, "after the gap", namer.Name(ids), allNamed)
		clear(logs)
		time.Sleep(longestGap)
		expect(t, "once the pod has gone", namer.Name(ids), allNamed)
	})
}

func TestALinkThatWasCutShortGivesThePodToo(t *testing.T) {
	logs := nodeLogs()
	logs["containers/runner-0_ci_build-2-"+id[:20]+".log"] = link("/var/log/pods/ci_runner-0_UID/build-2/0.log")
	expect(t, "by its id alone", Kubelet{logs}.name(event.Container{ID: id}), allNamed)
}

func TestAHostWithNoKubeletKeepsTheIds(t *testing.T) {
	expect(t, "with no folders", Kubelet{fstest.MapFS{}}.name(ids), ids)
}

type stuckDisk struct {
	fs.FS
	mended chan struct{}
}

func (d stuckDisk) Open(name string) (fs.File, error) {
	<-d.mended
	return d.FS.Open(name)
}

func TestAStuckDiskHoldsUpTheCallerOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := stuckDisk{nodeLogs(), make(chan struct{})}
		namer, began := NewNamer(Kubelet{disk}), time.Now()
		expect(t, "while stuck", namer.Name(ids), ids)
		namer.Name(event.Container{ID: otherID})
		if waited := time.Since(began); waited != patience {
			t.Errorf("waited %v, want %v", waited, patience)
		}
		close(disk.mended)
		time.Sleep(longestGap)
		expect(t, "once mended", namer.Name(ids), podNamed)
	})
}
