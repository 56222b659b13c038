package dtrace

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// complaintPrefix starts what dtrace(1) says on stderr.
const complaintPrefix = "dtrace: "

var dropMessage = regexp.MustCompile(`^dtrace: (\d{1,18}) (?:drops? on CPU|dynamic variable drop)`)

// lossIn returns how many records one of dtrace's messages says are missing.
func lossIn(message string) uint64 {
	if match := dropMessage.FindStringSubmatch(message); match != nil {
		count, _ := strconv.ParseUint(match[1], 10, 64)
		return count
	}
	if strings.HasPrefix(message, complaintPrefix+"error on enabled probe") {
		return 1
	}
	return 0
}

var remedies = []struct{ sign, advice string }{
	{"requires additional privileges", needsRoot},
	{"device not available", "DTrace is not loaded: run 'kldload dtraceall' or, above securelevel 0, add dtraceall to kld_list in /etc/rc.conf and reboot"},
	{"does not match any probes", "a DTrace provider is missing: run 'kldload dtraceall'"},
	{"/usr/lib/dtrace/", missingCTF},
	{"CTF", missingCTF},
	{"no symbolic type information", missingCTF},
	{"systemic unresponsiveness", "the kernel stopped DTrace because the host was too busy to read from it"},
}

const (
	needsRoot  = "DTrace needs root: run kinspan as root, or with sudo"
	missingCTF = "the kernel's CTF types are missing, or don't match this userland: boot a kernel of the same release built with WITH_CTF=1, such as GENERIC"
)

// explain turns dtrace's last words into an error that says what to do.
func explain(stderr string, exit error) error {
	said := strings.Join(strings.Fields(stderr), " ")
	for _, remedy := range remedies {
		if strings.Contains(said, remedy.sign) {
			return fmt.Errorf("%s (%s)", remedy.advice, said)
		}
	}
	switch {
	case said != "":
		return fmt.Errorf("dtrace failed (%s)", said)
	case exit != nil:
		return fmt.Errorf("dtrace failed: %w", exit)
	default:
		return errors.New("dtrace stopped without a word")
	}
}
