package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kinspan/kinspan/collector/finding"
	"github.com/kinspan/kinspan/collector/redact"
	"github.com/kinspan/kinspan/collector/selector"
	"github.com/kinspan/kinspan/collector/span"
	"github.com/kinspan/kinspan/exporters/tree"
)

const exitFindings = 1

func newWhyCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "why [flags] PID",
		Short: "Explain a process that is stuck now",
		Long: `Follow what a process waits for to the end of the chain, and name the cause if a rule fits.
It needs no earlier tracing. Exit status: 0 for no finding, 1 for findings, 2 for an error.`,
		Args: oneArgument("pid"),
		RunE: func(_ *cobra.Command, args []string) error { return why(args[0], asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print an array of findings")
	return cmd
}

func why(arg string, asJSON bool) error {
	chosen, err := selector.New(selector.PID, arg)
	if err != nil {
		return fmt.Errorf("%q: %w", arg, err)
	}
	pid, _ := strconv.Atoi(chosen.Value)
	inspector, err := openInspector()
	if err != nil {
		return err
	}
	defer inspector.Close()
	explanation, err := finding.Why(inspector, pid, redact.Safe)
	if err != nil {
		return err
	}

	findings := make([]span.Attributes, len(explanation.Findings))
	for i := range findings {
		findings[i] = explanation.Findings[i].Attributes()
	}
	if asJSON {
		err = printJSON(os.Stdout, findings)
	} else {
		printChain(os.Stdout, explanation.Chain, "", "")
		err = printFindings(os.Stdout, findings)
	}
	if err == nil && len(findings) > 0 {
		return &exitError{code: exitFindings}
	}
	return err
}

func printFindings(out *os.File, findings []span.Attributes) error {
	if len(findings) > 0 {
		fmt.Fprintln(out)
	}
	return tree.PrintFindings(out, findings, tree.Options{Colour: tree.UseColour(out)})
}

func printJSON(w io.Writer, findings []span.Attributes) error {
	objects := make([]map[string]any, len(findings))
	for i, attributes := range findings {
		objects[i] = map[string]any{}
		for _, a := range attributes {
			objects[i][string(a.Key)] = a.Value.AsInterface()
		}
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(objects)
}

// maxWaitsShown keeps a server's hundreds of connections from burying the chain.
const maxWaitsShown = 6

func printChain(w io.Writer, link *finding.Link, branch, indent string) {
	say := func(prefix, format string, text string) {
		fmt.Fprintf(w, "%s"+format+"\n", prefix, span.Printable(text))
	}
	if len(link.WaitingFor) == 0 {
		say(branch, "%s is running, and waits for nothing", link.Label)
	}
	also := indent + "     "
	if len(link.Next) > 0 {
		also = indent + "│    "
	}
	for i, what := range link.WaitingFor[:min(len(link.WaitingFor), maxWaitsShown)] {
		if i == 0 {
			say(branch, "%s", link.Label+" is waiting for "+what)
		} else {
			say(also, "and for %s", what)
		}
	}
	if more := len(link.WaitingFor) - maxWaitsShown; more > 0 {
		say(also, "and for %s more", strconv.Itoa(more))
	}
	for i, next := range link.Next {
		if i < len(link.Next)-1 {
			printChain(w, next, indent+"├─ ", indent+"│  ")
		} else {
			printChain(w, next, indent+"└─ ", indent+"   ")
		}
	}
}
