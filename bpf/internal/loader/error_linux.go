package loader

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
	"golang.org/x/sys/unix"
)

const kernelFloor = "kinspan needs Linux 5.10 or later, as in Debian 11, Ubuntu 22.04, RHEL 9, SLES 15 SP4, Amazon Linux 2023 and their successors"

// loadError says why the kernel, whose types kernelTypes returns, refused spec.
func loadError(err error, spec *ebpf.CollectionSpec, kernelTypes func() (*btf.Spec, error)) error {
	if errors.Is(err, unix.EPERM) {
		return errors.New("the kernel refused to load BPF programs: " +
			"run as the host's root, outside a user namespace, and check seccomp, lockdown and (on 5.10) ulimit -l")
	}
	var system unix.Utsname
	_ = unix.Uname(&system)
	release := unix.ByteSliceToString(system.Release[:])
	if field := missingField(err, spec, kernelTypes); field != "" {
		return fmt.Errorf("this kernel, %s, lacks %s, which the probes read: %s", release, field, kernelFloor)
	}
	return fmt.Errorf("this kernel, %s, refused the probes (%s): %w", release, kernelFloor, err)
}

var (
	// In place of a read of a field that the kernel lacks, the loader puts a call, or a load, that can't be verified.
	poisoned = regexp.MustCompile(fmt.Sprintf(`(?m)^(\d+): \((?:85\) call unknown#%[1]d|18\) r10 = %#[1]x)`, btf.COREBadRelocationSentinel))
	// cilium/ebpf exposes a relocation's target only through its String: the members' indexes, and the outermost type.
	relocationTarget = regexp.MustCompile(`\[\d+:([\d:]+)\], local_id=(\d+)`)
)

// missingField names the kernel field at whose read the verifier stopped, such as "task_struct.self_exec_id", or is empty.
func missingField(err error, spec *ebpf.CollectionSpec, kernelTypes func() (*btf.Spec, error)) string {
	var refusal *ebpf.VerifierError
	if !errors.As(err, &refusal) {
		return ""
	}
	stop := poisoned.FindStringSubmatch(strings.Join(refusal.Log, "\n"))
	if stop == nil {
		return ""
	}
	kernel, err := kernelTypes()
	if err != nil {
		return ""
	}
	offset, _ := strconv.Atoi(stop[1])
	// The error has no field for the program that was refused, so each is tried at that offset.
	for _, program := range spec.Programs {
		for at := program.Instructions.Iterate(); at.Next(); {
			if at.Offset == asm.RawInstructionOffset(offset) && isPoisoned(*at.Ins, spec, kernel) {
				return fieldOf(btf.CORERelocationMetadata(at.Ins), spec.Types)
			}
		}
	}
	return ""
}

// isPoisoned reports whether an instruction reads a field that the kernel lacks.
func isPoisoned(ins asm.Instruction, spec *ebpf.CollectionSpec, kernel *btf.Spec) bool {
	relocation := btf.CORERelocationMetadata(&ins)
	if relocation == nil {
		return false
	}
	fixups, err := btf.CORERelocate([]*btf.CORERelocation{relocation}, []*btf.Spec{kernel}, spec.ByteOrder, spec.Types.TypeID)
	return err == nil && fixups[0].Apply(&ins) == nil && ins.Constant == btf.COREBadRelocationSentinel
}

func fieldOf(relocation *btf.CORERelocation, types *btf.Spec) string {
	target := relocationTarget.FindStringSubmatch(relocation.String())
	if target == nil {
		return ""
	}
	id, _ := strconv.Atoi(target[2])
	outer, err := types.TypeByID(btf.TypeID(id))
	if err != nil {
		return ""
	}
	name, _, _ := strings.Cut(outer.TypeName(), "___") // what follows names one kernel's variant
	for step := range strings.SplitSeq(target[1], ":") {
		i, _ := strconv.Atoi(step)
		parent, isStruct := btf.As[*btf.Struct](outer)
		if !isStruct || i >= len(parent.Members) {
			break
		}
		outer = parent.Members[i].Type
		if parent.Members[i].Name != "" {
			name += "." + parent.Members[i].Name
		}
	}
	return name
}

// withoutHint drops the library's advice, which blames the memlock limit for every EPERM.
func withoutHint(err error) error {
	if errors.Is(err, unix.EPERM) {
		return unix.EPERM
	}
	return err
}
