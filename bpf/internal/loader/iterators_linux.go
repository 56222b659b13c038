package loader

import (
	"errors"

	"github.com/cilium/ebpf/btf"

	"github.com/kinspan/kinspan/bpf/internal/gen"
	"github.com/kinspan/kinspan/bpf/internal/iterator"
)

// Iterators are the programs of inspect.c, with their maps and variables.
type Iterators struct {
	gen.InspectObjects
	// Threads and Files list the threads and open files of a process or of the
	// host. Search lists the files that the maps ask for.
	Threads, Files, Search *iterator.Iterator
}

// LoadIterators loads and attaches the iterators. They cost nothing until they are run.
func LoadIterators() (*Iterators, error) {
	spec, err := prepare(gen.LoadInspect)
	if err != nil {
		return nil, err
	}
	its := new(Iterators)
	if err := spec.LoadAndAssign(&its.InspectObjects, nil); err != nil {
		return nil, loadError(err, spec, btf.LoadKernelSpec)
	}
	var errs [3]error
	its.Threads, errs[0] = iterator.Attach(its.ListThreads)
	its.Files, errs[1] = iterator.Attach(its.ListFiles)
	its.Search, errs[2] = iterator.Attach(its.SearchFiles)
	if err := errors.Join(errs[:]...); err != nil {
		its.Close()
		return nil, loadError(err, spec, btf.LoadKernelSpec)
	}
	return its, nil
}

// Close unloads the iterators, once the runs in progress have ended.
func (its *Iterators) Close() {
	for _, it := range []*iterator.Iterator{its.Threads, its.Files, its.Search} {
		if it != nil {
			it.Close()
		}
	}
	_ = its.InspectObjects.Close()
}
