package inspect

import (
	"strings"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/dtrace/internal/kernel"
)

// Flow estimates progress, since sysctl has no byte counters. Draining a pipe either
// shrinks its buffer or wakes its writer, whose CPU time then grows.
func (v *view) Flow(object event.Object) (flow event.Flow) {
	var readersRuntime uint64
	direct := false
	for _, holder := range v.Holders(object) {
		for _, f := range v.files(holder.PID) {
			if f.Type == kernel.TypePipe && f.Address == object.Number && f.FD == holder.FD {
				flow.Drained = f.Buffered
				readersRuntime += v.byPID[holder.PID].Runtime
			}
		}
		for _, thread := range v.threads(holder.PID) {
			if wait := v.wait(thread); wait.Kind == event.ToWrite && wait.FD == holder.FD {
				flow.Full = true
				flow.Written += thread.Runtime
				direct = direct || strings.HasPrefix(thread.WaitMessage, "pipdw") // the waits of a direct write
			}
		}
	}
	flow.Drained += flow.Written << 20 // shifted, so that a change in Buffered can't cancel it out
	// A large write bypasses the buffer. Then the only sure sign that nothing was read is that no reader has run.
	if direct {
		flow.Drained += readersRuntime
	}
	return flow
}
