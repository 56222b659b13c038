//go:build real

package timeline

import (
	"math"
	"slices"
	"strings"
	"testing"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/kinspan/kinspan/collector/span"
	st "github.com/kinspan/kinspan/exporters/internal/spantest"
)

const (
	processNames = ".row.process .name"
	selectedName = `.row[aria-selected="true"] .name`
	culpritBar   = ".row.process.culprit .bar"
)

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 1.5 {
		t.Errorf("%s: got %.1f px, want %.1f", what, got, want)
	}
}

func TestInChromium(t *testing.T) {
	b := newBrowser(t)

	b.run("a hang at a glance", hang(), func(t *testing.T) {
		expect(t, "message", b.texts(".finding.active .message"), []string{"rspamd holds the pipe."})
		expect(t, "processes", b.texts(processNames), []string{"salt-minion", "service", "rspamd"})
		expect(t, "holders", b.texts(".row.holder .name"), []string{"service", "rspamd", "salt-minion"})
		expect(t, "culprit", b.texts(".row.holder.culprit .caption"), []string{"3.80s · fd 2 by inherit, until exit"})
		expect(t, "victim", b.texts(".row.victim .name"), []string{"salt-minion", "salt-minion"})
		b.click("#fit")
		track, bar := b.box("#ticks"), b.box(culpritBar)
		near(t, "bar's start", bar.X, track.X+track.Width*200/5000)
		near(t, "bar's width", bar.Width, track.Width*3800/5000)
		near(t, "finding's line", b.box(".found").X, track.X+track.Width*1300/5000)
	})

	b.run("details", hang(), func(t *testing.T) {
		b.click(culpritBar)
		expect(t, "heading", b.texts("#details h2"), []string{"rspamd"})
		expect(t, "has the path", slices.Contains(b.texts("#details dd"), "/usr/bin/rspamd"), true)
		b.click("#details-body button")
		expect(t, "its hold on a folded pipe", b.texts(`[aria-selected="true"] .caption`), []string{"10ms · fd 1 by inherit, until dup"})
		b.click("#close")
		near(t, "closed details", b.box("#details").Width, 0)
	})

	b.run("filter", hang(), func(t *testing.T) {
		const matches = ".row:not(.context) .name"
		b.filter("2")
		expect(t, "pid", b.texts(matches), []string{"service", "service"})
		b.filter("RSPAMD start")
		expect(t, "arguments", b.texts(matches), []string{"service"})
		expect(t, "with ancestors", b.texts(processNames), []string{"salt-minion", "service"})
		b.filter("4011")
		expect(t, "pipe id", b.texts(matches), []string{"pipe stderr", "service", "rspamd", "salt-minion"})
		b.filter("(")
		expect(t, "nothing", b.texts(".row, #status"), []string{"0 rows match"})
		b.click("#show-all")
		expect(t, "all", len(b.texts(processNames)), 3)
	})

	b.run("zoom and pan", hang(), func(t *testing.T) {
		const service = "#row-9 .bar"
		b.press("0")
		whole := b.box(service)
		b.call("Input.dispatchMouseEvent", params{"type": "mouseWheel", "x": whole.X, "y": whole.Y, "deltaX": 0, "deltaY": -150, "modifiers": 2})
		b.settle()
		near(t, "zoomed width", b.box(service).Width, 2*whole.Width)
		near(t, "point under the pointer", b.box(service).X, whole.X)
		b.drag(culpritBar, -12)
		near(t, "dragged", b.box(service).X, whole.X-12)
		expect(t, "selected by a drag", b.texts(selectedName), []string{})
		b.press("-", "-")
		near(t, "zoomed out", b.box(service).Width, whole.Width)
	})

	b.run("keyboard", hang(), func(t *testing.T) {
		b.press("End", "ArrowUp")
		expect(t, "selected", b.texts(selectedName), []string{"service"})
		b.press("Enter")
		near(t, "fitted", b.box(`[aria-selected="true"] .bar`).Width, b.box("#ticks").Width/1.1)
		b.press("ArrowLeft")
		expect(t, "folded", b.texts(processNames), []string{"salt-minion", "service"})
		b.press("ArrowRight", "ArrowDown")
		expect(t, "unfolded", b.texts("#details h2"), []string{"rspamd"})
	})

	killed := during(9_000_010, 9_000_010, st.Finding("oom", 30, 0, span.FindingVictim.Int(18_993), span.FindingCulprit.Int(77)))
	killed.Attributes = append(span.Attributes{span.FindingKind.String("killed")}, killed.Attributes...)
	b.run("10,000 spans over hours", append(append(jobs(10_000), hang()...), killed), func(t *testing.T) {
		expect(t, "first finding", b.texts(processNames), []string{"salt-minion", "service", "rspamd"})
		b.click(".finding:not(.active) .message")
		expect(t, "second finding", b.texts(processNames), []string{"job899-step0", "job899-step3"})
		expect(t, "victim is wide", b.box(".row.victim .bar").Width > 500, true)
		expect(t, "untraced culprit", b.texts(".active button:disabled"), []string{"culpritpid 77 not in this file"})
		b.press("p")
		b.click(".active .parties button:nth-child(3)")
		expect(t, "pipe", b.texts(selectedName), []string{"pipe stderr"})

		b.press("Escape", "Escape", "End")
		expect(t, "last row", b.texts(selectedName), []string{"job999-step9"})
		near(t, "stretched with its trace", b.box(`[aria-selected="true"] .bar`).Width, b.box("#ticks").Width*2/20)
		b.click("#per-trace")
		near(t, "on one clock", b.box(`[aria-selected="true"] .bar`).Width, 3)
		eval[float64](b, `document.getElementById("scroller").scrollTop = ROW_HEIGHT * 5511`)
		b.settle()
		drawn := b.texts(processNames)
		expect(t, "scrolled to the middle", slices.Contains(drawn, "job500-step5"), true)
		expect(t, "only a screenful is drawn", len(drawn) < 50, true)
		for _, by := range []string{"+= 72", "-= 72"} {
			eval[float64](b, `document.getElementById("scroller").scrollTop `+by)
			b.settle()
		}
		expect(t, "scrolled there and back", b.texts(processNames), drawn)
		b.filter("17777")
		expect(t, "filtered", b.texts(processNames), []string{"job777-step0", "job777-step7"})
	})

	for kind, name := range map[string]string{
		"markup":  `</script><script>alert(1)</script><img src=x onerror=alert(1)><!--`,
		"quotes":  `"'` + "`${alert(1)}" + `\"&lt;{{data}}`,
		"control": "a\x1b[2J\x00\n\u2028\u202egnp.exe\u2066\xff",
	} {
		spans := hang()
		for _, s := range spans {
			s.Name = name
			s.Attributes = append(span.Attributes{
				span.FindingMessage.String(name), span.FindingAdvice.String(name), span.AgentName.String(name), semconv.ProcessExecutablePath(name),
			}, s.Attributes...)
		}
		b.run("hostile "+kind, spans, func(t *testing.T) {
			shown := span.Printable(name)
			b.click(culpritBar)
			for _, selector := range []string{".message", selectedName, "#details h2"} {
				expect(t, selector, b.texts(selector), []string{shown})
			}
			expect(t, "scripts and images", len(b.texts("script, img")), 2)
			expect(t, "hidden characters", strings.ContainsAny(b.texts("body")[0], "\x1b\u2028\u202e\u2066"), false)
		})
	}

	b.run("policy", hang(), func(t *testing.T) {
		expect(t, "blocked", eval[string](b, `new Promise(done => {
			document.addEventListener("securitypolicyviolation", e => done(e.effectiveDirective));
			fetch("data:,").then(() => done("nothing"), () => {});
		})`), "connect-src")
		expect(t, "parsing HTML", eval[string](b, `try { document.createElement("p").innerHTML = "<b>" } catch (e) { e.name }`), "TypeError")
		b.settle()
		b.problems = nil
	})

	b.run("colour schemes", hang(), func(t *testing.T) {
		for scheme, want := range map[string]string{"light": "rgb(255, 255, 255)", "dark": "rgb(16, 20, 25)"} {
			b.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}})
			expect(t, scheme, eval[string](b, "getComputedStyle(document.body).backgroundColor"), want)
		}
	})

	b.run("no spans", nil, func(t *testing.T) {
		b.press("ArrowDown", "Enter", "+", "n", "ArrowLeft")
		expect(t, "status", b.texts("#status"), []string{"There are no spans to draw."})
	})
}

func BenchmarkChromium(b *testing.B) {
	page := newBrowser(b)
	url := page.save(Page(jobs(10_000), Options{}))
	page.open(url)
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			page.open(url)
		}
	})
	for name, script := range map[string]string{"scroll": "chart.scroller.scrollTop += 120; chart.followScroll()", "filter": `filter.value = "step7"; applyFilter()`} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				// Reading a size makes the layout count too.
				eval[float64](page, script+"; document.body.offsetHeight")
			}
		})
	}
}
