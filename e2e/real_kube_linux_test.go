//go:build real

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	chartDir     = must(filepath.Abs("../deploy/helm/kinspan"))
	manifestFile = must(filepath.Abs("../deploy/kubernetes/kinspan.yaml"))
)

// kubeTool runs helm or kubectl, with the sandbox as its home and its cluster.
func (box *sandbox) kubeTool(name string, args ...string) *process {
	box.t.Helper()
	cmd := box.command(slices.Concat([]string{rig(box.t, name)}, args)...)
	cmd.Env = []string{"HOME=" + box.dir, "KUBECONFIG=" + box.path("kubeconfig")}
	return box.startCommand(cmd)
}

// startAPIServer starts one that refuses privileged containers. There is no kubelet, and no controller.
func (box *sandbox) startAPIServer() {
	box.t.Helper()
	key := must(x509.MarshalECPrivateKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
	keyFile, token := box.write("accounts.pem", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: key}))), rand.Text()
	box.write("kubeconfig", fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: test,
  clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", certificate-authority: certs/apiserver.crt}}],
  users: [{name: test, user: {token: %q}}],
  contexts: [{name: test, context: {cluster: test, user: test}}]}`, token))

	box.start(rig(box.t, "etcd"), "--data-dir=etcd", "--listen-client-urls=http://127.0.0.1:2379", "--advertise-client-urls=http://127.0.0.1:2379").
		awaitOutput("ready to serve client requests")
	server := box.start(rig(box.t, "kube-apiserver"), "--etcd-servers=http://127.0.0.1:2379", "--cert-dir="+box.path("certs"),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--service-account-issuer=test", "--service-account-key-file="+keyFile, "--service-account-signing-key-file="+keyFile,
		"--token-auth-file="+box.write("tokens.csv", token+",admin,1,system:masters\n"), "--authorization-mode=RBAC",
		"--allow-privileged=false", "--disable-admission-plugins=ServiceAccount")
	server.awaitOutput("Serving securely")
	server.await("the API server", func() bool { return box.kubeTool("kubectl", "get", "--raw=/readyz").wait().code == 0 })
}

// documentedInstall is the manual's commands for the chart, one a line.
func documentedInstall(t *testing.T) string {
	t.Helper()
	block := regexp.MustCompile("kubectl create namespace[^`]+helm install[^`]+").FindString(readFile(t, "../docs/kubernetes.md"))
	if block == "" {
		t.Fatal("the manual does not install the chart")
	}
	return strings.ReplaceAll(block, "\\\n", "")
}

func TestKubeAPIServerAcceptsTheManifestAndTheChart(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	box.startAPIServer()
	kubectl := func(args ...string) string {
		t.Helper()
		return box.kubeTool("kubectl", append(args, "--warnings-as-errors")...).succeed().stdout
	}
	template := func(namespace, daemonSet, field string) string {
		t.Helper()
		return kubectl("get", "daemonset", daemonSet, "--namespace", namespace, "--output=jsonpath={.spec.template"+field+"}")
	}
	// Pod security is enforced on pods, so make one as the controller would.
	admitsPod := func(namespace, daemonSet string) {
		t.Helper()
		pod := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "one"}, "spec": %s}`, template(namespace, daemonSet, ".spec"))
		contains(t, kubectl("create", "--namespace", namespace, "--filename", box.write("pod.json", pod)), "pod/one created")
	}

	contains(t, kubectl("apply", "--validate=strict", "--filename", manifestFile), "configmap/kinspan created", "daemonset.apps/kinspan created")
	admitsPod("kinspan", "kinspan")
	kubectl("rollout", "restart", "daemonset/kinspan", "--namespace", "kinspan")

	// The manifest has taken the manual's namespace.
	for line := range strings.Lines(strings.ReplaceAll(documentedInstall(t), "namespace kinspan", "namespace charted")) {
		words := strings.Fields(strings.Replace(line, "deploy/helm/kinspan", chartDir, 1))
		box.kubeTool(words[0], words[1:]...).succeed()
	}
	helm := func(args ...string) *process {
		return box.kubeTool("helm", append(args, "--namespace", "charted")...)
	}
	admitsPod("charted", "kinspan")
	before := template("charted", "kinspan", ".metadata.annotations.checksum/config")

	helm("upgrade", "kinspan", chartDir, "--values", box.write("values.yaml", `
config: {agents: [pod: ci/runner-*], keep: trouble}
env: [{name: OTEL_EXPORTER_OTLP_HEADERS, valueFrom: {secretKeyRef: {name: otlp, key: headers}}}]
volumes: [{name: ca, secret: {secretName: otlp-ca}}]
volumeMounts: [{name: ca, mountPath: /etc/otlp, readOnly: true}]
imagePullSecrets: [name: registry]
priorityClassName: system-node-critical
podLabels: {team: ops}
podAnnotations: {prometheus.io/scrape: "true"}
`)).succeed()
	if template("charted", "kinspan", ".metadata.annotations.checksum/config") == before {
		t.Error("a new configuration would not restart the pods")
	}
	contains(t, template("charted", "kinspan", ""), `"team":"ops"`, "prometheus.io/scrape", "secretKeyRef", "otlp-ca", "/etc/otlp", "imagePullSecrets", "system-node-critical")

	contains(t, helm("upgrade", "kinspan", chartDir, "--set", "securityContext.privileged=true").wait().stderr, "disallowed by cluster policy")
	helm("uninstall", "kinspan").succeed()
	equal(t, "what is left", kubectl("get", "daemonsets", "--namespace", "charted", "--output=name"), "")
}

func TestKubeManifestAgreesWithTheChart(t *testing.T) {
	t.Parallel()
	render := exec.Command("../deploy/kubernetes/render")
	render.Env = environment("HELM=" + rig(t, "helm"))
	equal(t, "the manifest, which `make manifest` renders", readFile(t, manifestFile), start(t, render).succeed().stdout)
}

func TestKubeChartRefusesMistakenValues(t *testing.T) {
	t.Parallel()
	box := newSandbox(t)
	box.kubeTool("helm", "lint", "--strict", "--kube-version=1.34.0", chartDir).succeed()
	for value, named := range map[string]string{"endpoint=http://jaeger:4317": "endpoint", "config.agents[0].pods=a/b": "pods", "metricsPort=80": "metricsPort"} {
		r := box.kubeTool("helm", "template", "--kube-version=1.34.0", chartDir, "--set", value).wait()
		equal(t, "exit code for "+value, r.code, 1)
		contains(t, r.stderr, named)
	}
}
