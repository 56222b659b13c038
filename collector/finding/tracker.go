package finding

// tracker is the part of a hang rule that follows events. They tell it which jobs to have checked, and what led up to a hang.
type tracker interface {
	observer
	// inquire returns what the next check of a job should settle, or nil.
	inquire(*watched) inquiry
}

// inquiry is a tracker's part in one check. Its methods run on the state's goroutine.
type inquiry interface {
	cases() cases
	// checked is called once the look has judged the cases.
	checked(*sample)
	// complete adds what events know to a report. It returns false if they overrule the look.
	// The suspect is always one that this inquiry's own cases found.
	complete(*suspect, *Report) bool
}

// cases are what an inquiry gives the look. That runs on another goroutine, so they refer to nothing in the state.
type cases interface {
	// pids are the processes that the look should read, even if they are outside the job.
	pids() []int
	find(*check) []*suspect
}
