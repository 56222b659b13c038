package script

import (
	"embed"
	"fmt"
	"strings"
	"sync"
	"text/template"

	"github.com/kinspan/kinspan/collector/argv"
	"github.com/kinspan/kinspan/dtrace/internal/freebsd"
	"github.com/kinspan/kinspan/dtrace/internal/record"
)

//go:embed templates/*.d
var templateFiles embed.FS

// maxCommandName is MAXCOMLEN, at which the kernel cuts execname.
const maxCommandName = 19

// clauses is the argument of a template that several probes share.
type clauses struct {
	Script
	Probes string
	Walk   int
}

var templates = sync.OnceValue(func() *template.Template {
	functions := template.FuncMap{
		"helloTag":       func() string { return record.HelloTag },
		"pluginVariable": func() string { return freebsd.PluginVariable },
		"interpreters":   argv.Interpreters,
		"on":             func(probes string, s Script) clauses { return clauses{Script: s, Probes: probes} },
		"walkOf":         func(probes string, walk int) clauses { return clauses{Probes: probes, Walk: walk} },
		"calls":          syscallProbes,
		"offsets":        offsets,
		"quote":          quote,
		"command":        func(name string) string { return name[:min(len(name), maxCommandName)] },
		"started": func(proc string) string {
			return fmt.Sprintf("%[1]s->p_stats->p_start.tv_sec * 1000000 + %[1]s->p_stats->p_start.tv_usec", proc)
		},
		"file": func(fd string) string { // D checks no bounds
			return fmt.Sprintf("(%[1]s >= 0 && %[1]s < this_table->fdt_nfiles ? this_table->fdt_ofiles[%[1]s].fde_file : NULL)", fd)
		},
		"cloexec": func(fd string) string { return "(int)(this_table->fdt_ofiles[" + fd + "].fde_flags & 1)" },
	}
	for name, value := range map[string]int{
		"stringSize": record.StringSize, "maxWalkDepth": record.MaxWalkDepth, "baseWalk": record.BaseWalk, "imageWalk": record.ImageWalk,
		"argsChunkSize": record.ArgsChunkSize, "argsLimit": record.MaxArgsChunks * record.ArgsChunkSize,
		"windowStep": windowStep, "windowsLimit": maxWindows * windowStep, "variablePool": variablePool,
		"entriesPerRecord": record.EntriesPerRecord, "maxACLEntries": freebsd.MaxACLEntries,
	} {
		functions[name] = func() int { return value }
	}
	return template.Must(template.New("").Funcs(functions).ParseFS(templateFiles, "templates/*.d"))
})

// syscallProbes names the probes of the native ABI only, since other ABIs' structures differ.
func syscallProbes(when, calls string) string {
	probes := strings.Fields(calls)
	for i, call := range probes {
		probes[i] = "syscall:freebsd:" + call + ":" + when
	}
	return strings.Join(probes, ",\n")
}

func offsets(step, limit int) (all []int) {
	for offset := 0; offset < limit; offset += step {
		all = append(all, offset)
	}
	return all
}

// quote makes a D string that no selector's value can break out of.
func quote(text string) string {
	quoted := []byte{'"'}
	for _, b := range []byte(text) {
		alphanumeric := 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
		if alphanumeric || b == '-' || b == '_' || b == '.' {
			quoted = append(quoted, b)
		} else {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		}
	}
	return string(append(quoted, '"'))
}
