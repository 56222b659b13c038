package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kinspan/kinspan/collector/selector"
)

const noBreakSpace, curlyQuotes = "\u00a0", "“”„‘’"

var selectorKinds = []string{
	string(selector.Name), string(selector.Exe), string(selector.Unit), string(selector.Cgroup), string(selector.PID), string(selector.Pod),
}

var listKeys = []string{"probes", "show_args", "job_env", "mute"}

type parser struct {
	path string
	file File
}

func parse(path string, content []byte) (*File, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	text = asYAML(text)
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document, second yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return new(File), nil
	} else if err != nil {
		return nil, syntaxError(path, text, err)
	}
	p := &parser{path: path}
	if err := decoder.Decode(&second); err == nil && !isEmpty(second.Content[0]) {
		return nil, p.at(&second).Errorf("a second YAML document begins here: keep to one")
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, syntaxError(path, text, err)
	}
	if err := p.eachKey(document.Content[0], "the file must hold keys and values, such as 'agents:'", p.topLevel); err != nil {
		return nil, err
	}
	return &p.file, nil
}

// quotedOrSpacing matches a quoted value, or a place where YAML's syntax wants spaces.
var quotedOrSpacing = regexp.MustCompile(`(?m)` + strings.Join([]string{
	`"(?:[^"\\\n]|\\.)*"`,            // a value in double quotes
	`\B'[^'\n]*'`,                    // or in single ones, where the first is no apostrophe
	`^[ \x{a0}-]+`,                   // an indent, with a list's dash
	`[ \x{a0}]*[:,#{}[\]][ \x{a0}]*`, // around punctuation
	`[ \x{a0}]+\r?$`,                 // a line's end
}, "|"))

// asYAML undoes what editors and web pages do to the syntax, such as no-break spaces, and leaves values as they are.
func asYAML(text []byte) []byte {
	return quotedOrSpacing.ReplaceAllFunc(bytes.TrimRight(text, "\x00\x1a"), func(match []byte) []byte {
		if match[0] == '"' || match[0] == '\'' {
			return match
		}
		return bytes.ReplaceAll(match, []byte(noBreakSpace), []byte(" "))
	})
}

var (
	// misplacedSymbol matches a tab that indents, or a key or value that begins with a symbol which YAML reserves.
	misplacedSymbol = regexp.MustCompile("(?m)^[ -]*\t|^([^#\n]*([:-][ \t]|[,[{]))?[ \t]*[`@%]")
	// controlCharacter matches what YAML forbids, such as the NULs of UTF-16 that lacks its byte order mark.
	controlCharacter = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\x{fffe}\x{ffff}]`)
)

// syntaxError adds advice based on the file's text, since the YAML library's errors have no types.
func syntaxError(path string, text []byte, err error) error {
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	switch {
	case controlCharacter.Match(text):
		problem += ": save the file as UTF-8, or as UTF-16 with a byte order mark"
	case misplacedSymbol.Match(text):
		problem += ": indent with spaces, not tabs, quote a value that begins with a symbol, and leave out any ``` lines"
	}
	return fmt.Errorf("%s, %s", path, problem)
}

func (p *parser) at(node *yaml.Node) Place { return Place{p.path, node.Line} }

func isEmpty(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

func isQuoted(node *yaml.Node) bool {
	return node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (p *parser) eachKey(node *yaml.Node, otherwise string, visit func(key, value *yaml.Node) error) error {
	if isEmpty(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return p.at(node).Errorf("%s", otherwise)
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		if first, repeated := lines[key.Value]; repeated {
			return p.at(key).Errorf("%q was already given on line %d", key.Value, first)
		}
		lines[key.Value] = key.Line
		if err := visit(key, resolve(pair[1])); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) scalar(key, value *yaml.Node) (string, error) {
	text := strings.TrimSpace(value.Value)
	switch {
	case value.Kind != yaml.ScalarNode || isEmpty(value):
		return "", p.at(key).Errorf("%s takes one value", key.Value)
	case strings.ContainsRune(text, '\ufffd'):
		return "", p.at(key).Errorf("%s has a byte that is not UTF-8: save the file as UTF-8", key.Value)
	case isQuoted(value):
		return strings.Trim(value.Value, " \t\r\n"), nil
	case strings.Trim(text, curlyQuotes) != text:
		return "", p.at(key).Errorf("%s has a curly quote at one end: put straight quotes around the value", key.Value)
	default:
		return text, nil
	}
}

func (p *parser) topLevel(key, value *yaml.Node) error {
	switch {
	case key.Value == "agents":
		return p.agents(key, value)
	case key.Value == "headers":
		return p.headers(value)
	case !slices.Contains(Keys, key.Value):
		return p.at(key).Errorf("unknown key %q: %s", key.Value, Suggest(key.Value, append([]string{"agents", "headers"}, Keys...)))
	case isEmpty(value):
		return nil
	}
	parts := []*yaml.Node{value}
	if slices.Contains(listKeys, key.Value) && value.Kind == yaml.SequenceNode {
		parts = value.Content
	}
	if len(parts) == 0 && key.Value != "probes" {
		return nil
	}
	words := make([]string, len(parts))
	for i, part := range parts {
		var err error
		if words[i], err = p.scalar(key, resolve(part)); err != nil {
			return err
		}
	}
	p.file.Settings = append(p.file.Settings, Setting{key.Value, strings.Join(words, ","), p.at(key)})
	return nil
}

func (p *parser) headers(node *yaml.Node) error {
	p.file.Headers = map[string]string{}
	return p.eachKey(node, "headers takes names and values, such as 'authorization: Bearer TOKEN'", func(key, value *yaml.Node) error {
		text, err := p.scalar(key, value)
		if !isQuoted(value) {
			text = strings.ReplaceAll(text, noBreakSpace, " ") // as in a Bearer TOKEN from a web page
		}
		p.file.Headers[key.Value] = text
		return err
	})
}

func (p *parser) agents(key, list *yaml.Node) error {
	const example = "such as '- name: salt-minion'"
	if list.Kind != yaml.SequenceNode && !isEmpty(list) {
		return p.at(key).Errorf("agents takes a list, with entries %s", example)
	}
	for _, entry := range list.Content {
		before := len(p.file.Agents)
		if err := p.eachKey(resolve(entry), "an agent is a selector and its value, "+example, p.agent); err != nil {
			return err
		}
		if len(p.file.Agents) != before+1 {
			return p.at(entry).Errorf("an agent takes exactly one of %s: begin each with '- '", strings.Join(selectorKinds, ", "))
		}
	}
	return nil
}

func (p *parser) agent(key, value *yaml.Node) error {
	if !slices.Contains(selectorKinds, key.Value) {
		return p.at(key).Errorf("unknown key %q: %s", key.Value, Suggest(key.Value, selectorKinds))
	}
	text, err := p.scalar(key, value)
	if err != nil {
		return err
	}
	chosen, err := selector.New(selector.Kind(key.Value), text)
	if err != nil {
		return p.at(key).Errorf("%s %q: %w", key.Value, text, err)
	}
	p.file.Agents = append(p.file.Agents, chosen)
	return nil
}
