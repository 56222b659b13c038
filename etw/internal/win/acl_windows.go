package win

import (
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/etw/internal/nt"
)

const aclPatience = 250 * time.Millisecond

// ACL reads a DACL, or returns nil. It keeps to local drives and follows no
// link at the path's end, so that a traced process can't send kinspan to a server.
func (h *Host) ACL(path string) *event.ACL {
	if !nt.OnDrive(path) {
		return nil
	}
	return within(&h.aclReads, aclPatience, func() *event.ACL { return readACL(path) })
}

func readACL(path string) *event.ACL {
	if windows.GetDriveType(wide(path[:3])) == windows.DRIVE_REMOTE {
		return nil
	}
	// READ_CONTROL alone conflicts with nobody's sharing.
	file, err := windows.CreateFile(wide(`\\?\`+path), windows.READ_CONTROL, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE,
		nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS|windows.FILE_FLAG_OPEN_REPARSE_POINT, 0)
	if err != nil {
		return nil
	}
	defer windows.Close(file)
	return aclOf(file)
}

func aclOf(file windows.Handle) *event.ACL {
	descriptor, err := windows.GetSecurityInfo(file, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err != nil || descriptor == nil {
		return nil
	}
	defer runtime.KeepAlive(descriptor)
	dacl, _, err := descriptor.DACL()
	if err != nil || dacl == nil {
		return nil
	}
	whole := answer(unsafe.Slice((*byte)(unsafe.Pointer(descriptor)), descriptor.Length()))
	acl, _ := nt.ParseDACL(whole.from(uintptr(unsafe.Pointer(dacl))))
	return acl
}
