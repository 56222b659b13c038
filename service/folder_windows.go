package service

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

// administratorsOnly gives LocalSystem and Administrators everything, and inherits nothing.
const administratorsOnly = "D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)"

// reserveConfigFolder keeps ordinary users out. Any of them can create files below
// ProgramData, and whoever writes the configuration chooses where LocalSystem writes.
func reserveConfigFolder(config string) error {
	folder := filepath.Dir(config)
	descriptor, err := windows.SecurityDescriptorFromString(administratorsOnly)
	if err != nil {
		return err
	}
	name, err := windows.UTF16PtrFromString(folder)
	if err != nil {
		return err
	}
	attributes := windows.SecurityAttributes{SecurityDescriptor: descriptor}
	attributes.Length = uint32(unsafe.Sizeof(attributes))
	if err := windows.CreateDirectory(name, &attributes); !errors.Is(err, fs.ErrExist) {
		return os.NewSyscallError("create "+folder, err)
	}

	if err := requireTrustedOwner(folder); err != nil {
		return err
	}
	list, _, err := descriptor.DACL()
	if err != nil {
		return err
	}
	const protectedList = windows.DACL_SECURITY_INFORMATION | windows.PROTECTED_DACL_SECURITY_INFORMATION
	if err := windows.SetNamedSecurityInfo(folder, windows.SE_FILE_OBJECT, protectedList, nil, nil, list, nil); err != nil {
		return fmt.Errorf("restrict %s to administrators: %w", folder, err)
	}
	if err := requireTrustedOwner(config); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func requireTrustedOwner(path string) error {
	descriptor, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return fmt.Errorf("read the owner of %s: %w", path, err)
	}
	owner, _, err := descriptor.Owner()
	if err != nil {
		return err
	}
	installer, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	if owner.IsWellKnown(windows.WinLocalSystemSid) || owner.IsWellKnown(windows.WinBuiltinAdministratorsSid) || owner.Equals(installer.User.Sid) {
		return nil
	}
	return fmt.Errorf(`%s belongs to %s, who could steer the service: delete it, or check it and run 'takeown /a /f "%[1]s"'`, path, owner)
}
