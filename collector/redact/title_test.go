package redact_test

import (
	"strings"
	"testing"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/redact"
)

func TestNameAndTitle(t *testing.T) {
	at := func(path, image, args string) event.Program {
		return event.Program{Path: path, Image: image, Args: strings.Fields(args)}
	}
	for _, c := range []struct {
		program     event.Program
		name, title string
	}{
		{event.Program{}, "", ""},
		{line("sleep 3"), "sleep", "sleep"},
		{line("nomad logmon"), "nomad", "nomad logmon"},
		{line("tofu apply -var token=x"), "tofu", "tofu apply"},
		{line("sudo -u a systemctl restart nginx"), "sudo", "sudo systemctl restart nginx"},
		{line("sudo python3 /a/b.py start"), "sudo", "sudo b.py start"},
		{line("python3 /usr/bin/salt-minion -d"), "salt-minion", "salt-minion"},
		{line("python3 -m http.server"), "http.server", "http.server"},
		{line("perl -e hunter"), "perl", "perl -e"},
		{line("python3 - hunter"), "python3", "python3"},
		{line("sh -c echo␣a␣|␣wc␣-c␣>␣b"), "sh", "sh -c echo | wc"},
		{line("sh -ec A=b;␣cd␣a␣&&␣/usr/sbin/service␣a␣stop;␣ls"), "sh", "sh -c cd && service a stop; ls"},
		{line("sh -c 'hunter"), "sh", "sh -c"},
		{line("sh -c " + strings.Repeat("true;", 20)), "sh", "sh -c true; true; true; true; true; true; true;…"},
		{at("/usr/sbin/service", "/usr/bin/dash", "/bin/sh /usr/sbin/service rspamd restart"), "service", "service rspamd restart"},
		{at("/opt/job.py", "/usr/bin/env", "/usr/bin/env python3 ./job.py run"), "job.py", "job.py run"},
		{at("/proc/self/exe", "/usr/bin/runc", "runc init"), "runc", "runc init"},
		{at(`C:\Nomad\nomad.exe`, "", `C:\Nomad\nomad.exe logmon`), "nomad.exe", "nomad.exe logmon"},
		{at("/usr/bin/tool", "", "hunter"), "tool", "tool"},
	} {
		if name, title := redact.Name(c.program), redact.Title(c.program); name != c.name || title != c.title {
			t.Errorf("%q: got %q and %q, want %q and %q", c.program.Args, name, title, c.name, c.title)
		}
	}
}
