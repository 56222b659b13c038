package loader

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"

	"github.com/kinspan/kinspan/bpf/internal/gen"
	"github.com/kinspan/kinspan/bpf/internal/host"
	"github.com/kinspan/kinspan/bpf/internal/hosttest"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The programs are relocated against the running kernel's types, less one field. RHEL 8 lacks self_exec_id.
func TestAFieldThatTheKernelLacksIsNamed(t *testing.T) {
	hosttest.NeedKernel(t)
	release, err := os.ReadFile("/proc/sys/kernel/osrelease")
	noError(t, err)
	for field, c := range map[string]struct {
		load    func() (*ebpf.CollectionSpec, error)
		program string
	}{
		"task_struct.self_exec_id":   {gen.LoadInspect, "list_threads"},
		"task_struct.start_boottime": {gen.LoadTrace, gen.TraceProgOnFork},
	} {
		kernel, err := btf.LoadSpec(host.KernelBTF)
		noError(t, err)
		typeName, member, _ := strings.Cut(field, ".")
		var lacking *btf.Struct
		noError(t, kernel.TypeByName(typeName, &lacking))
		lacking.Members = slices.DeleteFunc(lacking.Members, func(m btf.Member) bool { return m.Name == member })

		spec, err := prepare(c.load)
		noError(t, err)
		one := spec.Copy()
		one.Programs = map[string]*ebpf.ProgramSpec{c.program: one.Programs[c.program]}
		loaded, err := ebpf.NewCollectionWithOptions(one, ebpf.CollectionOptions{Programs: ebpf.ProgramOptions{KernelTypes: kernel}})
		if err == nil {
			loaded.Close()
			t.Fatalf("%s was loaded without %s", c.program, field)
		}
		want := "this kernel, " + strings.TrimSpace(string(release)) + ", lacks " + field + ", which the probes read: " + kernelFloor
		if got := loadError(err, spec, func() (*btf.Spec, error) { return kernel, nil }).Error(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
