package dtrace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/selector"
	"github.com/kinspan/kinspan/dtrace/internal/child"
	"github.com/kinspan/kinspan/dtrace/internal/decode"
	"github.com/kinspan/kinspan/dtrace/internal/match"
	"github.com/kinspan/kinspan/dtrace/internal/record"
)

const (
	// maxPreamble is how many lines, such as dtrace's warnings, may come before the first record.
	maxPreamble = 64
	// maxWarnings is how many damaged lines are named. The rest are only counted.
	maxWarnings = 10
)

// IsRecording reports whether a file that starts with head is the script's output, of any version.
func IsRecording(head []byte) bool {
	return bytes.HasPrefix(head, []byte(record.HelloPrefix)) || bytes.Contains(head, []byte("\n"+record.HelloPrefix))
}

// ReplayOptions say what to take from a recording.
type ReplayOptions struct {
	Families event.Families
	// Selectors choose the agents. With none, every process in the recording is traced.
	Selectors []selector.Selector
	// Warn is told of lines that are skipped, and of selectors that match nothing. It may be nil.
	Warn func(error)
}

type replay struct {
	lines record.LineReader
	// number is the line number of the last line read.
	number  int
	hello   []byte
	decoder *decode.Decoder
	warn    func(error)
	deliver func(event.Event)
	skipped int
	// matched is set once a selector has chosen a process, or if there are no selectors.
	matched bool
}

// NewReplay reads the script's saved output, with or without dtrace's own messages mixed in.
func NewReplay(r io.Reader, o ReplayOptions) (event.Source, error) {
	if err := match.Check(o.Selectors); err != nil {
		return nil, err
	}
	p := &replay{lines: record.NewLineReader(r), warn: orDiscard(o.Warn)}
	p.decoder = decode.New(decode.Options{Families: o.Families, Rules: match.NewRules(o.Selectors), Everyone: len(o.Selectors) == 0}, p.handle)
	p.matched = len(o.Selectors) == 0
	if err := p.findHello(); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *replay) findHello() error {
	for p.number < maxPreamble {
		line, err := p.lines.Next()
		p.number++
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil && !record.IsDamaged(err) {
			return fmt.Errorf("read the recording: %w", err)
		}
		if !bytes.HasPrefix(line, []byte(record.HelloPrefix)) {
			continue
		}
		tag, _, _ := bytes.Cut(line, []byte{'\t'})
		if string(tag) != record.HelloTag && string(tag) != record.HelloTagV1 {
			return fmt.Errorf("the recording's format is %.32q, and this kinspan reads up to %q: replay it with the kinspan that printed the script", tag, record.HelloTag)
		}
		if err := new(record.Record).Parse(line); err != nil {
			return fmt.Errorf("line %d, which sets the clock, is damaged: %w", p.number, err)
		}
		p.hello = bytes.Clone(line)
		return nil
	}
	return errors.New("not a recording of kinspan's DTrace script: its first record is missing")
}

// Run implements event.Source.
func (p *replay) Run(ctx context.Context, deliver func(event.Event)) error {
	p.deliver = deliver
	p.decodeLine(p.hello)
	for ctx.Err() == nil {
		line, err := p.lines.Next()
		p.number++
		if errors.Is(err, io.EOF) {
			break
		}
		switch {
		case err == nil:
			p.decodeLine(line)
		case record.IsDamaged(err):
			p.skip(err)
		default:
			return fmt.Errorf("read the recording: %w", err)
		}
	}
	if p.skipped > maxWarnings {
		p.warn(fmt.Errorf("skipped %d damaged lines in all", p.skipped))
	}
	if !p.matched && ctx.Err() == nil {
		p.warn(errors.New("no process in the recording matches: leave out the selectors to see them all"))
	}
	return nil
}

// handle takes each event from the decoder.
func (p *replay) handle(e event.Event) {
	if _, adopts := e.(*event.Adopt); adopts {
		p.matched = true
	}
	p.deliver(e)
}

func (p *replay) decodeLine(line []byte) {
	switch {
	case bytes.HasPrefix(line, []byte("#")): // a comment
	case bytes.HasPrefix(line, []byte(child.MessagePrefix)):
		if count := child.LostRecords(string(line)); count > 0 {
			p.decoder.Lose(count)
		}
	default:
		if err := p.decoder.Line(line); err != nil {
			p.skip(err)
		}
	}
}

func (p *replay) skip(reason error) {
	p.skipped++
	if p.skipped <= maxWarnings {
		p.warn(fmt.Errorf("skipped line %d: %w", p.number, reason))
	}
	p.decoder.Lose(1)
}
