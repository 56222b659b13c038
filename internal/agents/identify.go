package agents

import (
	"path"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
)

// TraceParent is the variable that links a job to its caller's trace.
const TraceParent = "TRACEPARENT"

// Mark is what a process shows of the job that it is in. It has an ID, a Name, or both.
type Mark struct {
	Kind       *Kind
	ID, Name   string
	Attributes []attribute.KeyValue
	// File, if set, may hold a better name: see ParseFile.
	File string
	// FixedExit is as in Details.
	FixedExit int64
}

// Details are what a job's file tells of the job.
type Details struct {
	Name string
	// FixedExit, unless 0, is the code that the job's process exits with however its work went.
	FixedExit int64
}

// custom is the Kind of a job that only a variable of the user's choice marks.
var custom = new(Kind)

// Variables maps each variable that marks jobs to whether its value is wanted, or only its presence.
func Variables(extra []string) map[string]bool {
	wanted := map[string]bool{}
	for _, kind := range kinds {
		if kind.marker != "" {
			wanted[kind.marker] = false
		}
	}
	for _, kind := range kinds {
		for _, name := range slices.Concat([]string{kind.id, TraceParent}, kind.names, extra) {
			if name != "" {
				wanted[name] = true
			}
		}
	}
	return wanted
}

// InVariables returns the marks in an environment. Those of the extra variables come first.
func InVariables(variables map[string]string, extra []string) (marks []Mark) {
	if len(variables) == 0 {
		return nil
	}
	for _, name := range extra {
		if id := variables[name]; id != "" {
			marks = append(marks, Mark{Kind: custom, ID: id})
		}
	}
	for _, kind := range kinds {
		if _, marked := variables[kind.marker]; marked && variables[kind.id] != "" {
			marks = append(marks, kind.markIn(variables))
		}
	}
	return marks
}

func (k *Kind) markIn(variables map[string]string) Mark {
	mark := Mark{Kind: k, ID: variables[k.id]}
	var parts []string
	for _, name := range k.names {
		if value := variables[name]; value != "" {
			parts = append(parts, value)
		}
	}
	mark.Name = strings.Join(parts, "/")
	for key, name := range k.attributes {
		if value := variables[name]; value != "" {
			mark.Attributes = append(mark.Attributes, key.String(value))
		}
	}
	slices.SortFunc(mark.Attributes, func(a, b attribute.KeyValue) int { return strings.Compare(string(a.Key), string(b.Key)) })
	return mark
}

// InArguments returns the marks in a command line.
func InArguments(args []string) (marks []Mark) {
	for _, kind := range kinds {
		for _, arg := range args {
			if kind.argument == nil || !strings.Contains(arg, kind.argumentHint) {
				continue
			}
			if match := kind.argument.FindStringSubmatch(arg); match != nil {
				marks = append(marks, Mark{Kind: kind, Name: strings.Clone(match[1])})
				break
			}
		}
	}
	return marks
}

// InTitle returns the marks in a process's own title.
func InTitle(title string) (marks []Mark) {
	for _, kind := range kinds {
		if kind.title == nil {
			continue
		}
		if match := kind.title.FindStringSubmatch(title); match != nil {
			mark := Mark{Kind: kind, ID: strings.Clone(match[1]), Name: kind.unnamed}
			if kind.fixedExitIn != nil {
				mark.FixedExit = kind.fixedExitIn(title)
			}
			marks = append(marks, mark)
		}
	}
	return marks
}

// InFileName returns the marks in the name of a file that a process has created.
func InFileName(name string) (marks []Mark) {
	for _, kind := range kinds {
		if kind.jobFile == nil {
			continue
		}
		if match := kind.jobFile.FindStringSubmatch(name); match != nil {
			marks = append(marks, Mark{Kind: kind, ID: match[1], Name: kind.unnamed, File: name})
		}
	}
	return marks
}

// IsSelfMade reports whether the mark is made by the job's first process, and not handed to its commands.
func (m Mark) IsSelfMade() bool { return m.Kind.title != nil || m.Kind.jobFile != nil }

// DefaultFile is where a job's file is if its creation was not seen. It is empty for a kind with no file.
func (m Mark) DefaultFile() string {
	if m.Kind.jobFolder == "" {
		return ""
	}
	return path.Join(m.Kind.jobFolder, m.ID)
}

// ParseFile returns the details in a job's file, or zero. Nothing else is taken from it.
func (m Mark) ParseFile(content []byte) Details { return m.Kind.parseFile(content) }
