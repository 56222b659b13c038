//go:build real

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Go's runtime needs this function to start, and Wine 8 lacks its library.
const processPRNG = `#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return SystemFunction036(data, size); }
`

func buildForWindows(t *testing.T, args ...string) {
	t.Helper()
	build := exec.Command("go", args...)
	build.Env = append(os.Environ(), "GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", build, err, out)
	}
}

func onDriveZ(path string) string { return "Z:" + strings.ReplaceAll(path, "/", `\`) }

func TestWine(t *testing.T) {
	wine, server, compiler := needTool(t, "wine"), needTool(t, "wineserver"), needTool(t, "x86_64-w64-mingw32-gcc")
	box := newSandbox(t)
	box.env = []string{
		"WINEPREFIX=" + box.path("prefix"), "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml=", "DISPLAY=",
		"KINSPAN_BIN=" + onDriveZ(box.path("kinspan.exe")), "KINSPAN_DISPOSABLE_HOST=1",
	}
	if folder := os.Getenv("KINSPAN_RECORDINGS"); folder != "" {
		box.env = append(box.env, "KINSPAN_RECORDINGS="+onDriveZ(folder))
	}
	// Left to itself, the server stops after each program, and the next has to boot Wine again.
	noError(t, os.Mkdir(box.path("prefix"), 0o700))
	box.start(server, fmt.Sprint("--persistent=", int(patience.Seconds()))).succeed()
	boot := box.start(wine, "wineboot", "--init")

	// Each pattern is of the package's tests to run, and each name that of one which must not be skipped.
	suites := []struct{ folder, pattern, names string }{
		{"../etw", ".", "TestSyntheticStalledPlugin TestOpenSaysWhatToDo"},
		{"../etw/internal/etl", ".", "TestDamage"},
		{"../etw/internal/order", ".", "TestSorterIsStableAcrossSpills"},
		{"../etw/internal/win", ".", "TestAChildIsDescribed TestPipesArePairedAndLetGo TestOutputIsPairedBesideAClosedInput TestMakerOfALibrary TestSocketsAreListed TestACLIsReadBack"},
		{"../internal/history", "Filter|Crash|Damaged|Refused|Format", "TestADamagedFileIsSetAsideWhole TestADamagedFileIsSetAsideOnceItsReaderHasGone TestFormat1OpensWhole"},
		{"../e2e", "^TestWindows|^TestReplay(Real|Synthetic|Bad)Windows|^TestHistoryOf", "TestHistoryOfASyntheticWindowsRecording TestWindowsWhy TestWindowsLibraryInSystem32 TestWindowsRun TestReplaySyntheticWindowsIncident"},
	}
	buildForWindows(t, "build", "-trimpath", "-buildvcs=false", "-o", box.path("kinspan.exe"), "../cmd/kinspan")
	compile := []string{"test", "-c", "-trimpath", "-vet=off", "-tags=wine", "-ldflags=-checklinkname=0", "-o", box.dir}
	for _, suite := range suites {
		compile = append(compile, suite.folder)
	}
	buildForWindows(t, compile...)
	boot.succeed()
	library := box.path("prefix/drive_c/windows/system32/bcryptprimitives.dll")
	if _, err := os.Stat(library); err != nil {
		box.start(compiler, "-shared", "-o", library, box.write("prng.c", processPRNG), "-ladvapi32").succeed()
	}

	for _, suite := range suites {
		name := filepath.Base(suite.folder)
		t.Run(name, func(t *testing.T) {
			cmd := box.command(wine, box.path(name+".test.exe"), "-test.v", "-test.run", suite.pattern)
			cmd.Dir = must(filepath.Abs(suite.folder))
			stdout := startBy(t, cmd, func() error { return box.inside(cmd.Start) }).succeed().stdout
			for name := range strings.FieldsSeq(suite.names) {
				contains(t, stdout, "--- PASS: "+name+" ")
			}
			t.Log("\n" + strings.Join(slices.DeleteFunc(strings.Split(stdout, "\n"), func(line string) bool { return !strings.HasPrefix(line, "---") }), "\n"))
		})
	}
	box.start(server, "--kill").wait() // this prefix's alone, which may have gone already
	t.Run("service", func(t *testing.T) { checkWindowsService(t, box, wine) })
}
