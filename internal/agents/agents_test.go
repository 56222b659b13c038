package agents

import (
	"strings"
	"testing"

	"github.com/tinylib/msgp/msgp"
)

func jobFile(fun []byte) []byte {
	file := msgp.AppendString(msgp.AppendMapHeader(nil, 3), "arg")
	file = msgp.AppendMapStrStr(file, map[string]string{"fun": "secret.word"})
	return append(msgp.AppendString(file, "fun"), fun...) // and the rest is cut off
}

func TestOnlyTheFunctionIsTakenFromAJobFile(t *testing.T) {
	list := msgp.AppendString(msgp.AppendString(msgp.AppendArrayHeader(nil, 2), "test.ping"), "cmd.run")
	for want, fun := range map[string][]byte{
		"state.apply": msgp.AppendString(nil, "state.apply"), "pkg.install": msgp.AppendBytes(nil, []byte("pkg.install")),
		"test.ping,cmd.run": list, "": msgp.AppendString(nil, "mysql -p hunter.2"),
	} {
		if got := saltDetails(jobFile(fun)).Name; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzSaltFunction(f *testing.F) {
	f.Add(jobFile(msgp.AppendString(nil, "state.apply")))
	f.Add([]byte("\xdf\xff\xff\xff\xff\xa1a" + strings.Repeat("\x91", 5000)))
	f.Fuzz(func(t *testing.T, content []byte) {
		for name := range strings.FieldsFuncSeq(saltDetails(content).Name, func(r rune) bool { return r == ',' }) {
			if !functionName.MatchString(name) {
				t.Errorf("%q is no function", name)
			}
		}
	})
}

func TestTitlesAndArguments(t *testing.T) {
	for title, want := range map[string]string{
		"python3 salt-minion ProcessPayload(jid=20261227053057382840) Minion._thread_return": "20261227053057382840",
		"python3 salt-minion Schedule(name=mine, jid=20261227053057382840_812)":              "20261227053057382840_812",
		"python3 salt-minion Minion._thread_return 20261227053057382840":                     "20261227053057382840",
		"python3 client jid=someone@example.org":                                             "",
	} {
		if jobs := append(InTitle(title), Mark{}); jobs[0].ID != want {
			t.Errorf("%s: got %q, want %q", title, jobs[0].ID, want)
		}
	}
	if jobs := InArguments([]string{"ssh", "host", "/bin/sh -c 'python3 /tmp/x/AnsiballZ_apt_key.py && sleep 0'"}); len(jobs) != 1 || jobs[0].Name != "apt_key" {
		t.Errorf("got %v", jobs)
	}
}
