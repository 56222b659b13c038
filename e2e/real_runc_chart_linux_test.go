//go:build real

package e2e

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/opencontainers/runtime-spec/specs-go"
	"go.yaml.in/yaml/v3"
)

const nodeName = "node-7"

// chartObject is the part of a ConfigMap or a DaemonSet that decides how the collector runs.
type chartObject struct {
	Kind string
	Data map[string]string
	Spec struct{ Template struct{ Spec chartPod } }
}

type chartPod struct {
	HostPID    bool `yaml:"hostPID"`
	Containers []chartContainer
	Volumes    []chartVolume
}

type chartVolume struct {
	Name     string
	HostPath struct{ Path, Type string } `yaml:"hostPath"`
	EmptyDir *struct{}                   `yaml:"emptyDir"`
}

type chartContainer struct {
	Args []string
	Env  []struct {
		Name, Value string
		From        struct {
			Field struct {
				Path string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
	Ports []struct {
		Name   string
		Number string `yaml:"containerPort"`
	}
	Startup   chartProbe `yaml:"startupProbe"`
	Readiness chartProbe `yaml:"readinessProbe"`
	Liveness  chartProbe `yaml:"livenessProbe"`
	Resources struct{ Limits struct{ Memory string } }
	Security  struct {
		User         uint32 `yaml:"runAsUser"`
		MayEscalate  bool   `yaml:"allowPrivilegeEscalation"`
		ReadOnlyRoot bool   `yaml:"readOnlyRootFilesystem"`
		Capabilities struct{ Add, Drop []string }
	} `yaml:"securityContext"`
	Mounts []struct {
		Name     string
		Path     string `yaml:"mountPath"`
		ReadOnly bool   `yaml:"readOnly"`
	} `yaml:"volumeMounts"`
}

type chartProbe struct {
	Get struct{ Path, Port string } `yaml:"httpGet"`
}

// renderChart returns the pod, and writes the ConfigMap's files to a folder.
func (n runcNode) renderChart(values, configFolder string) (pod chartPod) {
	rendered := n.kubeTool("helm", "template", "kinspan", chartDir, "--kube-version=1.34.0", "--values", n.write("values.yaml", values)).succeed().stdout
	for objects := yaml.NewDecoder(strings.NewReader(rendered)); ; {
		var object chartObject
		err := objects.Decode(&object)
		if errors.Is(err, io.EOF) {
			return pod
		}
		noError(n.t, err)
		if object.Kind == "DaemonSet" {
			pod = object.Spec.Template.Spec
		}
		for name, content := range object.Data {
			writeFile(n.t, filepath.Join(configFolder, name), content)
		}
	}
}

// daemon is the chart's pod, ready to run.
type daemon struct {
	podContainer
	chart chartContainer
	spec  *specs.Spec
	// state is the writable folder on the node.
	state string
}

// newDaemon does the kubelet's work: the image and the rendered chart decide all that runc is told.
func (n runcNode) newDaemon(values string) daemon {
	d := daemon{podContainer: n.newPod("kinspan", "kinspan-abcde")}
	config := n.path(d.id + "/config")
	pod := n.renderChart(values, config)
	d.chart, d.spec = pod.Containers[0], n.newSpec(d.podContainer, n.path(d.id+"/root"))
	image, process, security := n.unpackImage(d.spec.Root.Path), d.spec.Process, d.chart.Security

	process.Args, process.Env = slices.Concat(image.Entrypoint, d.chart.Args), image.Env
	var references []string
	for _, variable := range d.chart.Env {
		value := strings.NewReplacer(references...).Replace(variable.Value)
		if variable.From.Field.Path == "spec.nodeName" {
			value = nodeName
		}
		process.Env, references = append(process.Env, variable.Name+"="+value), append(references, "$("+variable.Name+")", value)
	}

	equal(n.t, "dropped capabilities", security.Capabilities.Drop, []string{"ALL"})
	d.grant(security.Capabilities.Add)
	process.User.UID, process.NoNewPrivileges, d.spec.Root.Readonly = security.User, !security.MayEscalate, security.ReadOnlyRoot
	d.spec.Linux.Resources = &specs.LinuxResources{Memory: &specs.LinuxMemory{Limit: new(int64(must(humanize.ParseBytes(d.chart.Resources.Limits.Memory))))}}
	if !pod.HostPID {
		d.spec.Linux.Namespaces = append(d.spec.Linux.Namespaces, specs.LinuxNamespace{Type: specs.PIDNamespace})
	}

	for _, mount := range d.chart.Mounts {
		volume := pod.Volumes[slices.IndexFunc(pod.Volumes, func(v chartVolume) bool { return v.Name == mount.Name })]
		host := volume.HostPath
		source := n.path("node" + host.Path)
		switch {
		case volume.EmptyDir != nil:
			source = n.t.TempDir()
		case host.Path == "":
			source = config
		case strings.HasPrefix(host.Path, "/sys/"):
			source = host.Path
		case host.Type == "DirectoryOrCreate":
			noError(n.t, os.MkdirAll(source, 0o755))
		}
		if !mount.ReadOnly && host.Path != "" {
			d.state = source
		}
		d.spec.Mounts = append(d.spec.Mounts, bindMount(source, mount.Path, mount.ReadOnly))
	}
	return d
}

func (d daemon) grant(capabilities []string) {
	var set []string
	for _, name := range capabilities {
		set = append(set, "CAP_"+name)
	}
	d.spec.Process.Capabilities = &specs.LinuxCapabilities{Bounding: set, Effective: set, Permitted: set}
}

func (d daemon) url(probe chartProbe) string {
	for _, port := range d.chart.Ports {
		if port.Name == probe.Get.Port {
			return "http://127.0.0.1:" + port.Number + probe.Get.Path
		}
	}
	d.t.Fatalf("no port is named %q", probe.Get.Port)
	return ""
}

// pullImage packs the image, and has skopeo, which checks each digest, copy it to a folder.
var pullImage = sync.OnceValues(func() (string, error) {
	archive, pulled, binary := filepath.Join(buildDir, "image.tar"), filepath.Join(buildDir, "image"), must(buildKinspan())
	for _, argv := range [][]string{
		{"go", "run", "../deploy/image", "-o", archive, binary},
		{"skopeo", "copy", "oci-archive:" + archive, "dir:" + pulled},
	} {
		if out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
			return "", errors.Join(err, errors.New(string(out)))
		}
	}
	return pulled, nil
})

func (n runcNode) unpackImage(root string) oci.ImageConfig {
	needTool(n.t, "skopeo")
	kinspanBin(n.t)
	pulled, err := pullImage()
	noError(n.t, err)
	var manifest oci.Manifest
	var image oci.Image
	noError(n.t, json.Unmarshal([]byte(readFile(n.t, pulled+"/manifest.json")), &manifest))
	noError(n.t, json.Unmarshal([]byte(readFile(n.t, pulled+"/"+manifest.Config.Digest.Encoded())), &image))
	noError(n.t, os.MkdirAll(root, 0o755))
	for _, layer := range manifest.Layers {
		n.start("tar", "-xzf", pulled+"/"+layer.Digest.Encoded(), "-C", root).succeed()
	}
	return image.Config
}
