//go:build !windows

package tree

import "os"

func enableEscapes(*os.File) bool { return true }
