package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// doctor names a configuration, so that the host's own is never read.
func (box *sandbox) doctor(config string, flags ...string) result {
	box.t.Helper()
	return box.start(append([]string{kinspanBin(box.t), "doctor", "--config", box.write("kinspan.yaml", config)}, flags...)...).wait()
}

const doctorConfig = "agents:\n  - name: no-such-agent\n"

func hasVerdicts(t *testing.T, r result, code int, verdicts map[string]string) {
	t.Helper()
	equal(t, "exit code", r.code, code)
	for subject, verdict := range verdicts {
		if !regexp.MustCompile(fmt.Sprintf(`(?m)^%s +%s  `, verdict, subject)).MatchString(r.stdout) {
			t.Errorf("%s is not %s:\n%s%s", subject, verdict, r.stdout, r.stderr)
		}
	}
}

func TestDoctorProvesEachProbeAndLeavesNothing(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	scratch := t.TempDir()
	box.env = []string{"TMPDIR=" + scratch}
	r := box.doctor(doctorConfig)
	hasVerdicts(t, r, 0, map[string]string{
		"kernel": "ok", "privileges": "ok", "configuration": "ok", "inspection": "ok", "backend": "skip",
		"process probe": "ok", "pipe probe": "ok", "socket probe": "ok", "acl probe": "ok",
	})
	contains(t, r.stdout, "no-such-agent")
	equal(t, "files left", len(must(os.ReadDir(scratch))), 0)
}

func TestDoctorFailsAProbeThatItCannotProve(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	cmd := box.command(kinspanBin(t), "doctor", "--config", box.write("kinspan.yaml", doctorConfig), "--probes", "socket")
	cmd.SysProcAttr.Cloneflags = unix.CLONE_NEWNET // whose loopback is down
	r := box.startCommand(cmd).wait()
	hasVerdicts(t, r, 1, map[string]string{"process probe": "ok", "socket probe": "FAIL", "pipe probe": "skip", "acl probe": "skip"})
	contains(t, r.stdout, "is loopback up?")
}

func TestDoctorReportsEveryFaultAtOnce(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	cmd := box.command(kinspanBin(t), "doctor", "--config", box.write("kinspan.yaml", doctorConfig+"endpiont: x\n"), "--endpoint", "127.0.0.1:4317")
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: 65534, Gid: 65534}
	r := box.startCommand(cmd).wait()
	hasVerdicts(t, r, 1, map[string]string{"kernel": "ok", "privileges": "FAIL", "configuration": "FAIL", "probes": "skip", "backend": "FAIL"})
	contains(t, r.stdout, "sudo", "CAP_BPF", "endpiont", "connection refused")
}

func TestDoctorAsksTheConfiguredBackend(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	server := &httptest.Server{Listener: box.listen("127.0.0.1:4318"), Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/x-protobuf")
		if token := r.Header.Get("Authorization"); token != "right-token" {
			http.Error(w, "who is "+token, http.StatusUnauthorized)
		}
	})}}
	server.Start()
	defer server.Close()
	config := doctorConfig + "endpoint: http://127.0.0.1:4318\nheaders:\n  authorization: right-token\n"
	hasVerdicts(t, box.doctor(config, "--probes", "process"), 0, map[string]string{"backend": "ok"})

	box.env = []string{"OTEL_EXPORTER_OTLP_HEADERS=authorization=wrong-token"}
	r := box.doctor(config, "--probes", "process")
	hasVerdicts(t, r, 1, map[string]string{"backend": "FAIL"})
	contains(t, r.stdout, "401")
	lacks(t, r.stdout, "wrong-token")
}
