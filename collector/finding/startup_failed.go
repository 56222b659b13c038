package finding

import (
	"fmt"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/state"
)

var startupAdvice = map[string]string{
	"STATUS_DLL_INIT_FAILED": "A DLL could not initialise. For a service or a sandbox that is most often the window station and desktop: " +
		"grant its user or AppContainer access to them, or raise the desktop heap. Also suspect any third-party DLL.",
	"STATUS_DLL_NOT_FOUND":        "Install the missing DLL, or put its folder on the service's PATH.",
	"STATUS_ENTRYPOINT_NOT_FOUND": "A DLL is of another version than the program was built for: update it, or remove the stray copy.",
	"STATUS_INVALID_IMAGE_FORMAT": "A DLL is for another architecture: remove it from the program's folder or from PATH.",
}

type startupFailedRule struct {
	rule
	// grants are each process's latest grants, oldest first.
	grants *cache[event.ID, []grant]
}

func newStartupFailed(base rule) observer {
	r := &startupFailedRule{rule: base}
	r.grants = newCache[event.ID, []grant](&r.rule, grantLasts)
	return r
}

func failedInLoader(p *state.Process) bool {
	return p.Ending == state.Exited && p.Status.InLoader && p.Status.Failed()
}

func (r *startupFailedRule) ProcessEnded(p *state.Process) {
	if !failedInLoader(p) {
		return
	}
	status := p.Status
	why := "the loader " + howEnded(status) + ", as it does when a library lacks a symbol or a version, or is damaged"
	advice := "Run `ldd -r` on the program to see what is wrong, and use libraries as new as those that it was built with."
	switch {
	case status.Library != "":
		why = "the loader could not find the library " + status.Library
		advice = "Install " + status.Library + ", or add its folder to ld.so.conf or to the agent's LD_LIBRARY_PATH."
	case status.Name != "":
		why, advice = "it "+howEnded(status)+", "+userContext(p)+r.likelySandbox(p), startupAdvice[status.Name]
		if advice == "" {
			advice = "Run the program by hand as the same user, and look in the Application event log."
		}
	}
	r.report(Report{Subject: p, Finding: Finding{
		Victim: p.ID.PID, advice: advice, cause: causeOf(p, p.Program.Path, status.Library, status.Name),
		Message: fmt.Sprintf("%s, from %s, died before its main function: %s.%s", command(p), p.Program.Path, why, withLibraries(p.Libraries)),
	}})
}

// userContext says who a Windows process ran as, and where.
func userContext(p *state.Process) string {
	words := "as " + userName(p.User)
	if p.User.ID == "" {
		words = "as an unknown user"
	}
	token := p.User.Token
	if token == nil {
		return words
	}
	words += fmt.Sprintf(" in session %d", token.Session)
	if token.Integrity != "" {
		words += " at " + token.Integrity + " integrity"
	}
	if token.AppContainer != "" {
		words += ", sandboxed in AppContainer " + token.AppContainer
	}
	return words
}
