package redact_test

import (
	"strings"
	"testing"

	"github.com/kinspan/kinspan/collector/event"
	"github.com/kinspan/kinspan/collector/redact"
)

func TestSafe(t *testing.T) {
	for _, c := range []struct{ in, want string }{
		{"true", "true"},
		{"nomad logmon", "nomad logmon"},
		{"nomad template-render -dest-path /a", "nomad template-render -dest-path §"},
		{"service rspamd restart", "service rspamd restart"},
		{"systemctl restart php8.2-fpm.service", "systemctl restart php8.2-fpm.service"},
		{"git remote add origin https://u:p@h/r", "git remote add § §"},
		{"tofu -chdir=a apply -var token=x -auto-approve -input=false", "tofu -chdir=§ apply -var § -auto-approve -input=§"},
		{"vault login hunter", "vault login §"},
		{"consul kv put name hunter", "consul kv put § §"},
		{"unknown serve hunter", "unknown serve §"},
		{"unknown hunter start", "unknown § §"},
		{"unknown --name start", "unknown --name §"},
		{"unknown run run run run", "unknown run run run §"},

		{"mysql -uroot -phunter -pcorrect-horse -p1234 -pa=b", "mysql -u§ -p§ -p§ -p§ -p§"},
		{"tar -xzf - -9 -1234", "tar -xzf - -9 §"},
		{"unknown -no-color -config=a", "unknown -no-color -config=§"},
		{"unknown --token=x --password hunter2 --Hunter2", "unknown --token=§ --password § §"},
		{"unknown --password --hunter", "unknown --password §"},
		{"unknown -v -- --hunter start", "unknown -v -- § §"},

		{"echo hunter start --hunter", "echo § § §"},
		{"grep -q hunter file", "grep -q § §"},
		{"htpasswd -b file user hunter", "htpasswd § § § §"},
		{"sleep 3", "sleep §"},

		{"env -i A=b c2VjcmV0= nomad logmon", "env -i § § nomad logmon"},
		{"env -u hunter echo hunter", "env -u § echo §"},
		{"env -S hunter", "env -S §"},
		{"sudo -n -u hunter -- systemctl stop nginx", "sudo -n -u § -- systemctl stop nginx"},
		{"sudo --unknown hunter ls", "sudo --unknown § §"},
		{"timeout -k 2 60 nice -n 5 nohup tofu apply", "timeout -k § § nice -n § nohup tofu apply"},

		{"python3 -u -W ignore /usr/bin/salt-call hunter --out=json", "python3 -u -W § /usr/bin/salt-call § --out=§"},
		{"python3 -m pip install hunter", "python3 -m pip install §"},
		{"python3 -mdis hunter", "python3 -m§ §"},
		{"python3 -c hunter a.py", "python3 -c § §"},
		{"python3 -uc hunter", "python3 -uc §"},
		{"python3 - hunter", "python3 - §"},
		{"perl -w -I lib a.pl", "perl -w -I § a.pl"},
		{"perl -ne hunter", "perl -ne §"},
		{"ruby -e hunter", "ruby -e §"},
		{"node -p hunter", "node -p §"},
		{"node --eval=a hunter", "node --eval=§ §"},
		{"php -r hunter", "php -r §"},
		{"sh -s hunter", "sh -s §"},
		{"sh -es hunter", "sh -es §"},
		{"sh echo␣hunter", "sh §"},
		{"bash --norc -euo pipefail ./deploy.sh hunter", "bash --norc -euo § ./deploy.sh §"},
		{"sh /usr/sbin/service rspamd restart", "sh /usr/sbin/service rspamd restart"},
		{"sh -c -e ls hunter --hunter", "sh -c -e ls § §"},
	} {
		if got := shown(redact.Safe.Program(line(c.in)).Args...); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.in, got, c.want)
		}
	}
}

func TestSafeFirstArgument(t *testing.T) {
	for _, c := range []struct {
		path string
		args []string
		want string
	}{
		{"/usr/bin/redis-server", []string{"redis-server --requirepass hunter"}, "redis-server §"},
		{"/usr/sbin/sshd", []string{"sshd: hunter [priv]", "--hunter"}, "sshd: § §"},
		{"/usr/bin/tool", []string{"/usr/bin/tool hunter /usr/bin/tool"}, "/usr/bin/tool §"},
		{"/usr/bin/tool", []string{"hunter", "start"}, "§ §"},
		{"/usr/bin/tool", []string{""}, "§"},
		{"/usr/bin/dash", []string{"-sh", "-c", "ls a"}, "-sh -c ls §"},
		{"/opt/My App/tool", []string{"/opt/My App/tool", "start"}, "/opt/My App/tool start"},
		{"/usr/bin/tool", nil, ""},
	} {
		p := event.Program{Path: c.path, Args: c.args}
		if got := shown(redact.Safe.Program(p).Args...); got != c.want {
			t.Errorf("%q: got %s, want %s", c.args, got, c.want)
		}
	}
}

func TestSafeHidesAnArgumentThatMayBeCut(t *testing.T) {
	p := line("tool --verbose --hunter")
	p.Truncated = true
	if got, want := shown(redact.Safe.Program(p).Args...), "tool --verbose §"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSafeShell(t *testing.T) {
	for _, c := range []struct{ in, want string }{
		{"echo hunter two | wc -c > done.txt; ", "echo § | wc -c > §"},
		{"service rspamd start", "service rspamd start"},
		{"test -s a && sleep 3 || ! /bin/false", "test § && sleep § || ! /bin/false"},
		{"tool >/dev/null 2>&1 <&- >&hunter &\nwait", "tool > /dev/null 2>&1 <&- >& § & wait"},
		{"cat <<hunter\nhunter2\nhunter\nls", "cat << §; ls"},
		{"cat <<< hunter", "cat <<< §"},
		{"A=hunter B=$(hunter) tool start; export C=hunter", "§ tool start; export §"},
		{"tool `hunter` <(hunter) ${a:-hunter} --token=\"$hunter\"", "tool § --token=§"},
		{"$hunter start --hunter", "§"},
		{"ls # hunter", "ls"},
		{"echo 'hunter", "§"},
		{"cat <<EOF\nhunter", "§"},
		{"echo a\nMIIEvQIBADANBg/kqhkig\nmiie/vqib", "echo §; §; §"},
		{"(cd a; { make; })", "( cd §; { make; } )"},
		{"if [ a ]; then ls; elif id; then :; else pwd; fi", "if [ §; then ls; elif id; then :; else pwd; fi"},
		{"for a in hunter; do ls; done; until id; do time ls; done", "for §; do ls; done; until id; do time ls; done"},
		{"case hunter in hunter) ls;; esac; [[ hunter ]]; ((hunter)); hunter() { :; }", "§; §; §; §"},
		{"eval hunter; exec nomad agent", "eval §; exec nomad agent"},
		{`sudo sh -c 'echo hunter | wc'`, "sudo sh -c 'echo § | wc'"},
		{`sh -c "echo \"a; hunter; b\""`, "sh -c §"},
		{`sh -c "$a hunter"`, "sh -c §"},
		{strings.Repeat("ls;", 3000), "§"},
	} {
		if got := shown(redact.Safe.Program(program("sh", "-c", c.in)).Args[2]); got != c.want {
			t.Errorf("%q\n got %s\nwant %s", c.in, got, c.want)
		}
	}
}
