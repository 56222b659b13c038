package win

import (
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/kinspan/kinspan/collector/event"
)

const maxModules = 1024

// Modules lists the paths of a live process's program and libraries. Windows reads
// the loader's list without its lock, so a deadlocked process answers too.
func (*Host) Modules(id event.ID) (paths []string) {
	process, ok := open(id, windows.PROCESS_QUERY_INFORMATION|windows.PROCESS_VM_READ)
	if !ok {
		return nil
	}
	defer windows.Close(process)
	var modules [maxModules]windows.Handle
	var needed uint32
	if windows.EnumProcessModulesEx(process, &modules[0], uint32(unsafe.Sizeof(modules)), &needed, windows.LIST_MODULES_ALL) != nil {
		return nil
	}
	path := make([]uint16, windows.MAX_LONG_PATH)
	for _, module := range modules[:min(uintptr(needed)/unsafe.Sizeof(modules[0]), maxModules)] {
		if windows.GetModuleFileNameEx(process, module, &path[0], uint32(len(path))) == nil {
			paths = append(paths, windows.UTF16ToString(path))
		}
	}
	return paths
}
