package dtrace

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

var errCompilerStalled = errors.New("dtrace did not finish compiling the script: see whether 'dtrace -l' works")

// compile returns the text of as much of the script as this kernel accepts, and warns of the rest.
func (s *Source) compile(whole script) (string, error) {
	text, err := s.try(whole)
	if err == nil || errors.Is(err, errCompilerStalled) {
		return text, err
	}
	accepted := whole
	accepted.groups = nil
	if text, err = s.try(accepted); err != nil {
		return "", err
	}
	for _, g := range whole.groups {
		larger := accepted
		larger.groups = append(slices.Clone(accepted.groups), g)
		if largerText, err := s.try(larger); err != nil {
			s.warn(fmt.Errorf("tracing without %s: %w", g.gives, err))
		} else {
			accepted, text = larger, largerText
		}
	}
	return text, nil
}

// try compiles a script, and enables nothing.
func (s *Source) try(candidate script) (string, error) {
	text, err := candidate.text()
	if err != nil {
		return "", err
	}
	c, err := startChild(s.host, text, s.timing.grace, "-e")
	if err != nil {
		return "", err
	}
	select {
	case <-c.ended:
	case <-time.After(s.timing.start):
		c.end()
		return "", errCompilerStalled
	}
	if c.exit != nil {
		return "", c.failure()
	}
	return text, nil
}
