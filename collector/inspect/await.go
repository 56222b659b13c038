package inspect

import "time"

// Await looks in at most maxPolls Polls. The first also pauses between looks, for up to longestPause.
const maxPolls, longestPause = 8, 4 * time.Millisecond

// Await is Run, repeated for a few Polls until the result is not zero.
// It suits a file that has just been created: the file may still be empty, and may soon be deleted.
// done gets zero if nothing was found.
func Await[T comparable](r *Runner, look func(*View) T, done func(T)) {
	a := &awaiter[T]{runner: r, look: look, done: done}
	Run(r, a.lookWithPauses, a.looked)
}

type awaiter[T comparable] struct {
	runner *Runner
	look   func(*View) T
	done   func(T)
	polls  int
}

// lookWithPauses catches a file that is filled and deleted before the next Poll.
func (a *awaiter[T]) lookWithPauses(view *View) T {
	var zero T
	result := a.look(view)
	for pause := time.Millisecond; result == zero && pause <= longestPause; pause *= 2 {
		time.Sleep(pause)
		result = a.look(view)
	}
	return result
}

// looked passes the result on, or queues another look.
func (a *awaiter[T]) looked(result T, err error) {
	var zero T
	a.polls++
	if result != zero || err != nil || a.polls == maxPolls {
		a.done(result)
		return
	}
	Run(a.runner, a.look, a.looked)
}
