//go:build unix

package main

import "os"

// pipeLinger is nothing here, where each pipe makes events.
const pipeLinger = 0

func changePermissions(path string) error { return os.Chmod(path, 0o400) }
