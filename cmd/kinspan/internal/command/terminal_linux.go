package command

import "golang.org/x/sys/unix"

const getModes, setModes = unix.TCGETS, unix.TCSETS

func discardInput(fd int) { _ = unix.IoctlSetInt(fd, unix.TCFLSH, unix.TCIFLUSH) }
