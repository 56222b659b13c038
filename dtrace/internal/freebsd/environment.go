package freebsd

import (
	"slices"
	"strings"
)

// PluginVariable is what go-plugin sets for a plugin. PLUGIN_MIN_PORT won't do, since users set that for the host.
const PluginVariable = "PLUGIN_PROTOCOL_VERSIONS"

const (
	// maxVariableSize is how much of NAME=VALUE is kept.
	maxVariableSize = 319
	maxVariables    = 128
)

// Variables picks the wanted variables from an environment, as the script's variables.d does.
// wanted says whether each one's value is wanted, or only its presence.
func Variables(environment []string, wanted map[string]bool) (variables map[string]string) {
	for _, entry := range environment {
		name, _, isVariable := strings.Cut(entry, "=")
		withValue, isWanted := wanted[name]
		if !isWanted || !isVariable {
			continue
		}
		if !withValue {
			entry = name + "="
		}
		variables = AddVariable(variables, entry)
	}
	return variables
}

// AddVariable adds NAME=VALUE. As with getenv, the first variable of each name wins.
func AddVariable(variables map[string]string, entry string) map[string]string {
	entry = strings.Clone(entry[:min(len(entry), maxVariableSize)]) // a slice would keep the whole environment in memory
	name, value, isVariable := strings.Cut(entry, "=")
	_, seen := variables[name]
	if seen || !isVariable || len(variables) >= maxVariables {
		return variables
	}
	if variables == nil {
		variables = map[string]string{}
	}
	variables[name] = value
	return variables
}

// IsPlugin reports whether an environment has PluginVariable.
func IsPlugin(environment []string) bool {
	return slices.ContainsFunc(environment, func(entry string) bool { return strings.HasPrefix(entry, PluginVariable+"=") })
}
