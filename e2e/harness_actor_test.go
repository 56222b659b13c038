package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
)

const actWord = "act"

var actors = map[string]func(args []string){}

// An actor is a function that runs in a process of its own, a copy of the test binary.
// It acts something out and returns its Truth: what it knows to have happened.
type actor[Truth any] struct{ name string }

// newActor registers an actor. Call it in the declaration of a package-level variable.
func newActor[Truth any](name string, act func(args []string) Truth) actor[Truth] {
	if actors[name] != nil {
		panic("two actors are named " + name)
	}
	actors[name] = func(args []string) { tell(act(args)) }
	return actor[Truth]{name}
}

func actIfAsked() {
	if len(os.Args) > 2 && os.Args[1] == actWord {
		actors[os.Args[2]](os.Args[3:])
		os.Exit(0)
	}
}

// argv is the command line that runs the actor.
func (a actor[Truth]) argv(args ...string) []string {
	return append([]string{must(os.Executable()), actWord, a.name}, args...)
}

// truthPrefix sets a truth apart from other output.
const truthPrefix = "truth: "

// tell prints a truth. An actor calls it itself if it is going to block, exec or die.
func tell[Truth any](truth Truth) { fmt.Printf("%s%s\n", truthPrefix, must(json.Marshal(truth))) }

// truth parses the first truth in an actor's output.
func (a actor[Truth]) truth(t *testing.T, stdout string) (truth Truth) {
	t.Helper()
	_, told, _ := strings.Cut(stdout, truthPrefix)
	if err := json.NewDecoder(strings.NewReader(told)).Decode(&truth); err != nil {
		t.Fatalf("actor %s told no truth: %v\n%s", a.name, err, stdout)
	}
	return truth
}

// awaitTruth waits until an actor that goes on running has told its truth.
func (a actor[Truth]) awaitTruth(p *process) Truth {
	p.t.Helper()
	p.awaitOutput(truthPrefix)
	return a.truth(p.t, p.stdout())
}

// check and must end an actor whose own steps fail.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
