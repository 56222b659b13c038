package redact

import "strings"

// A grammar is what is known of a program's arguments. The zero value, for an
// unknown program, keeps commonVerbs and the names of options.
type grammar struct {
	// ownWords leading words are sub-commands, whatever they are.
	ownWords int
	// unitWords leading words are verbs or the names of services.
	unitWords int
	// oneDash is set where -name is one option, and never -n with the value "ame".
	oneDash bool
	// onlyData is set where even what looks like a verb or an option is a value.
	onlyData bool
}

var grammars = byName(map[string]grammar{
	"terraform tofu terragrunt nomad consul vault bao packer boundary go openssl": {ownWords: 1, oneDash: true},

	`git gh docker podman buildah nerdctl ctr runc crun kubectl kubeadm helm ip nft tc
	 apt apt-get apt-cache dnf yum zypper apk pkg snap pip npm yarn cargo gem bundle
	 aws az gcloud zfs zpool virsh gitlab-runner buildkite-agent puppet kinspan`: {ownWords: 1},

	"service systemctl rc-service invoke-rc.d update-rc.d sv supervisorctl": {unitWords: 2},

	"find": {oneDash: true},

	"echo printf test [ expr yes eval trap export : htpasswd sshpass wpa_passphrase": {onlyData: true},
})

// commonVerbs are kept as any program's sub-commands: they make poor secrets.
var commonVerbs = set(`
	add agent alloc apply attach build check checkout clean client clone commit compose config
	container create daemon delete deploy describe destroy diff disable down enable exec executor
	export fetch force-reload get image import info init inspect install job kill kv link list load
	login logout logs migrate mod monitor network node onerestart onestart onestatus onestop
	operator plan plugin prune pull push put read reload remote remove render restart restore rm run
	save serve server service set show shutdown snapshot start state status stop sync uninstall
	unseal up update upgrade validate verify version volume wait watch worker workspace write`)

// commonOptions are kept after a single dash for any program.
var commonOptions = set(`
	auto-approve classpath config daemon debug dry-run force help input jar json listen
	log-level no-color output quiet server timeout var verbose version`)

func set(names string) map[string]bool { return byName(map[string]bool{names: true}) }

// byName spreads a table whose keys are lists of names.
func byName[V any](groups map[string]V) map[string]V {
	table := map[string]V{}
	for names, value := range groups {
		for name := range strings.FieldsSeq(names) {
			table[name] = value
		}
	}
	return table
}
