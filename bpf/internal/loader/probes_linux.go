package loader

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"

	"github.com/kinspan/kinspan/bpf/internal/gen"
	"github.com/kinspan/kinspan/collector/event"
)

// Probes are the programs of trace.c, loaded and attached, with their maps and variables.
type Probes struct {
	gen.TraceMaps
	gen.TraceVariables
	// CensusProcesses and CensusFDs are iterator programs, which are left for their user to attach.
	CensusProcesses, CensusFDs *ebpf.Program
	// Attachment is Fexit or SysExit. WhyNoFexit is set if Fexit was tried, and failed.
	Attachment string
	WhyNoFexit error

	// collection holds the programs, and the maps that only they use.
	collection *ebpf.Collection
	hooks, tcp []*ebpf.Program
	// errorGates are kept apart from hooks, since a missed run of one leaves no trace incomplete.
	errorGates []*ebpf.Program
	links      []link.Link
}

// LoadProbes starts tracing, with the first attachment that the kernel permits.
func LoadProbes(config Config) (*Probes, error) {
	spec, err := prepare(gen.LoadTrace)
	if err != nil {
		return nil, err
	}
	if err := configure(spec, config); err != nil {
		return nil, fmt.Errorf("configure the probes: %w", err)
	}
	types := btf.NewCache()
	var noFexit error
	if config.Attachment != SysExit {
		p, err := loadWith(Fexit, spec.Copy(), config.Families, types)
		if err == nil {
			return p, nil
		}
		noFexit = fmt.Errorf("fexit can't be used here: %w", withoutHint(err))
		if config.Attachment == Fexit {
			return nil, fmt.Errorf("%w: choose %s", noFexit, SysExit)
		}
	}
	p, err := loadWith(SysExit, spec, config.Families, types)
	if err != nil {
		return nil, loadError(err, spec, types.Kernel)
	}
	p.WhyNoFexit = noFexit
	return p, nil
}

func loadWith(attachment string, spec *ebpf.CollectionSpec, families event.Families, types *btf.Cache) (*Probes, error) {
	hooks, err := chooseCallHooks(attachment, spec, families, types)
	if err != nil {
		return nil, err
	}
	// The exit hook is attached first, so that nothing is added to the traced set that won't be removed.
	hooks = append([]string{gen.TraceProgOnExit, gen.TraceProgOnFork, gen.TraceProgOnExec, gen.TraceProgOnCgroup, gen.TraceProgOnSignal}, hooks...)

	p := &Probes{Attachment: attachment}
	if p.collection, err = ebpf.NewCollectionWithOptions(spec, ebpf.CollectionOptions{Cache: types}); err != nil {
		return nil, err
	}
	p.CensusProcesses, p.CensusFDs = p.collection.Programs[gen.TraceProgCensusProcesses], p.collection.Programs[gen.TraceProgCensusFds]
	for _, name := range hooks {
		if spec.Programs[name].Name == gen.TraceProgFexitErrorGate {
			p.errorGates = append(p.errorGates, p.collection.Programs[name])
		} else {
			p.hooks = append(p.hooks, p.collection.Programs[name])
		}
	}
	if families.Has(event.Sockets) {
		p.tcp = append(p.tcp, p.collection.Programs[gen.TraceProgOnTcp])
	}
	if err := errors.Join(p.collection.Assign(&p.TraceMaps), p.collection.Assign(&p.TraceVariables), p.attach()); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Probes) attach() error {
	for _, hook := range slices.Concat(p.hooks, p.tcp, p.errorGates) {
		l, err := link.AttachTracing(link.TracingOptions{Program: hook})
		if err != nil {
			return fmt.Errorf("attach %v: %w", hook, err)
		}
		p.links = append(p.links, l)
	}
	return nil
}

// Misses counts the times that the kernel skipped a program because it was already
// running on that CPU. The TCP hook's misses are counted separately.
func (p *Probes) Misses() (tcp, others uint64) { return misses(p.tcp), misses(p.hooks) }

func misses(programs []*ebpf.Program) (total uint64) {
	for _, program := range programs {
		if stats, err := program.Stats(); err == nil {
			total += stats.RecursionMisses
		}
	}
	return total
}

// Close detaches and unloads the probes.
func (p *Probes) Close() {
	// Each detach can wait out an RCU grace period, so they wait together.
	var detached sync.WaitGroup
	for _, l := range p.links {
		detached.Go(func() { _ = l.Close() })
	}
	detached.Wait()
	_ = p.TraceMaps.Close()
	p.collection.Close()
}
