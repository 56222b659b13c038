//go:build !windows

package main

import "github.com/spf13/cobra"

// addServiceEntry has nothing to add where the service manager runs 'kinspan watch'.
func addServiceEntry(*cobra.Command) {}
