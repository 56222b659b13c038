package redact_test

import (
	"strings"
	"testing"

	"github.com/kinspan/kinspan/collector/redact"
)

func TestFullKeepsOrdinaryArguments(t *testing.T) {
	for _, in := range []string{
		"tofu plan -out=plan.bin -var region=eu",
		"curl https://example.com:8443/users/@me?page=2",
		"ssh -p 22 -i /keys/id user@host",
		"docker login --password-stdin --token-file /run/a",
		"sh -c mkdir␣-p␣a␣&&␣sort␣-u␣b",
	} {
		p := line(in)
		if got, want := shown(redact.Full.Program(p).Args...), shown(p.Args...); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestFullHidesKnownShapes(t *testing.T) {
	// Built here so that secret scanners pass over this file.
	body := strings.Repeat("A1", 12)
	for _, c := range []struct{ in, want string }{
		{"tool --password a␣b --api-key=a␣b -token c d", "tool --password § --api-key=§ -token § d"},
		{"tofu -var token=a␣b -var=db_password=c", "tofu -var token=§ -var=db_password=§"},
		{"env AWS_SECRET_ACCESS_KEY=a/b tool", "env AWS_SECRET_ACCESS_KEY=§ tool"},
		{"git clone https://user:p@ss@host/a", "git clone https://§@host/a"},
		{"psql postgres://user:a/b@host/a", "psql postgres://user:§@host/a"},
		{"curl https://host/?access_token=a&page=2", "curl https://host/?access_token=§&page=2"},
		{"curl -H Authorization:␣Basic␣a -H X-Vault-Token:␣a -u me:a", "curl -H Authorization: § -H X-Vault-Token: § -u me:§"},
		{`curl -d {"password":"a␣b"}`, `curl -d {"password":§`},
		{"mysql -uroot -pa", "mysql -uroot -p§"},
		{"sshpass -p a ssh -p 22", "sshpass -p § ssh -p 22"},
		{"tool AKIA" + body[:16] + " ghp_" + body + " hvs." + body + " s." + body + " xoxb-" + body, "tool § § § § §"},
		{"tool eyJ" + body + ".eyJ" + body + "." + body, "tool §"},
		{"tool a␣-----BEGIN␣RSA␣KEY-----␣x␣-----END␣RSA␣KEY-----␣b", "tool a § b"},
		{"tool -----BEGIN␣RSA␣KEY-----␣x", "tool §"},
		{`sh -c TOKEN='a␣b'␣tool␣--password␣"c␣\"d"␣e;␣ls`, "sh -c TOKEN=§ tool --password § e; ls"},
		{`sh -c curl␣-u␣me:a␣-H␣'Authorization:␣Bearer␣a'␣host`, "sh -c curl -u me:§ -H 'Authorization: §' host"},
		{`sh -c mysql␣-uroot␣-pa␣db`, "sh -c mysql -uroot -p§ db"},
		{`sh -c tool␣--secret='a␣b`, "sh -c tool --secret=§"},
		{"tool␣--password␣a␣b", "tool --password § b"},
	} {
		p := line(c.in)
		p.Path = "/usr/bin/other"
		if got := shown(redact.Full.Program(p).Args...); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.in, got, c.want)
		}
	}
}

func TestFullHidesCredentialsThatWereCut(t *testing.T) {
	p := line("git clone https://user:hunt")
	p.Truncated = true
	if got, want := shown(redact.Full.Program(p).Args...), "git clone https://§"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
