package script

import (
	"fmt"
	"maps"
	"slices"
)

// The script searches the end of an environment in windows of 1,000 bytes, which overlap by more than the longest name.
const (
	maxVariableName = 63
	windowStep      = 930
	maxWindows      = 8
)

// Variable is an environment variable for the script to report.
type Variable struct {
	Name      string
	WithValue bool
}

// CheckVariables refuses a name that is too long for the script to find.
func CheckVariables(wanted map[string]bool) error {
	for name := range wanted {
		if len(name) > maxVariableName {
			return fmt.Errorf("the variable name %s is longer than the limit of %d bytes", name, maxVariableName)
		}
	}
	return nil
}

func sortedVariables(wanted map[string]bool) (all []Variable) {
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		all = append(all, Variable{name, wanted[name]})
	}
	return all
}
