package agents

import (
	"regexp"
	"strings"

	"github.com/tinylib/msgp/msgp"
)

const maxFunctions = 4

// scheduledExit is how Salt's scheduler ends every job's process, healthy or not: see handle_func in salt/utils/schedule.py.
const scheduledExit = 1

// functionName is strict, since a mistyped command can put an argument in the function's place.
var functionName = regexp.MustCompile(`^[a-z_]\w{0,63}\.[a-z_]\w{0,63}$`)

func saltFixedExit(title string) int64 {
	if strings.Contains(title, "Schedule(name=") {
		return scheduledExit
	}
	return 0
}

// saltDetails reads a job file, a msgpack map that also holds the job's secrets.
func saltDetails(content []byte) (details Details) {
	count, rest, err := msgp.ReadMapHeaderBytes(content)
	for ; err == nil && count > 0; count-- {
		var key []byte
		if key, rest, err = msgp.ReadMapKeyZC(rest); err != nil {
			break
		}
		switch string(key) {
		case "fun":
			details.Name = functionsAt(rest)
		case "schedule":
			details.FixedExit = scheduledExit
		}
		rest, err = msgp.Skip(rest)
	}
	return details
}

// functionsAt reads one name, or the list of a compound command.
func functionsAt(value []byte) string {
	count, rest, err := msgp.ReadArrayHeaderBytes(value)
	if err != nil {
		count, rest = 1, value
	}
	var names []string
	for range min(count, maxFunctions) {
		var name []byte
		if name, rest, err = msgp.ReadMapKeyZC(rest); err != nil || !functionName.Match(name) {
			break
		}
		names = append(names, string(name))
	}
	return strings.Join(names, ",")
}
