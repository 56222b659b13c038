package lookup

import (
	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/internal/agents"
)

// JobName is the name among JobDetails. It stays because tracing.Host has been released with it.
func (h Host) JobName(mark agents.Mark, file event.File, done func(name string)) {
	h.JobDetails(mark, file, func(details agents.Details) { done(details.Name) })
}

// RunningJobName is the same for RunningJobDetails.
func (h Host) RunningJobName(mark agents.Mark, pid int, done func(name string)) {
	h.RunningJobDetails(mark, pid, func(details agents.Details) { done(details.Name) })
}
