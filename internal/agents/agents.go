// Package agents holds what is particular to one agent: how its jobs are told apart and named.
// To add an agent, add a row to kinds.
package agents

import (
	"regexp"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
)

// Kind is one agent's way of marking its jobs.
type Kind struct {
	// A job has the variables marker and id. Its name is the values of names, joined by slashes.
	marker, id string
	names      []string
	// attributes are exported too, each with a variable's value.
	attributes map[attribute.Key]string

	// The first group of title, or of jobFile in the path of a file that the job creates, is its id.
	title, jobFile *regexp.Regexp
	// jobFolder is where that file is by default.
	jobFolder string
	// parseFile takes the job's details from that file. Until the file is read, the job's name is unnamed.
	parseFile func(content []byte) Details
	unnamed   string
	// fixedExitIn takes Details.FixedExit from the job's title.
	fixedExitIn func(title string) int64

	// The first group of argument, in an argument that contains argumentHint, is the job's name.
	argument     *regexp.Regexp
	argumentHint string

	// Success is the exit code of a job's first process, when the job has succeeded.
	Success int64
	// RunsServices is set if a job may be meant to run until it is stopped.
	RunsServices bool
}

const saltID = `(\d{14,20}(?:_\d{1,10})?)`

// Where a process is the first to show two kinds of job, the earlier row names it.
var kinds = []*Kind{
	{ // Salt
		title:   regexp.MustCompile(`(?:\bjid=|\._thread_(?:multi_)?return )` + saltID + `\b`),
		jobFile: regexp.MustCompile(`[/\\]proc[/\\]` + saltID + `$`), jobFolder: "/var/cache/salt/minion/proc",
		parseFile: saltDetails, unnamed: "salt job", fixedExitIn: saltFixedExit,
	},
	{ // Ansible
		argument: regexp.MustCompile(`\bAnsiballZ_([\w.]{1,100})\.py\b`), argumentHint: "AnsiballZ_",
	},
	{ // GitLab
		marker: "GITLAB_CI", id: "CI_JOB_ID", names: []string{"CI_PROJECT_PATH", "CI_JOB_NAME"},
		attributes: map[attribute.Key]string{
			semconv.CICDPipelineNameKey: "CI_PROJECT_PATH", semconv.CICDPipelineTaskNameKey: "CI_JOB_NAME", semconv.CICDPipelineTaskRunIDKey: "CI_JOB_ID",
		},
	},
	{ // GitHub Actions, whose worker adds 100 to its result
		marker: "GITHUB_ACTIONS", id: "GITHUB_RUN_ID", names: []string{"GITHUB_REPOSITORY", "GITHUB_JOB"}, Success: 100,
		attributes: map[attribute.Key]string{
			semconv.CICDPipelineNameKey: "GITHUB_REPOSITORY", semconv.CICDPipelineTaskNameKey: "GITHUB_JOB", semconv.CICDPipelineRunIDKey: "GITHUB_RUN_ID",
		},
	},
	{ // Buildkite
		marker: "BUILDKITE", id: "BUILDKITE_JOB_ID", names: []string{"BUILDKITE_PIPELINE_SLUG", "BUILDKITE_LABEL"},
		attributes: map[attribute.Key]string{
			semconv.CICDPipelineNameKey: "BUILDKITE_PIPELINE_SLUG", semconv.CICDPipelineTaskNameKey: "BUILDKITE_LABEL", semconv.CICDPipelineTaskRunIDKey: "BUILDKITE_JOB_ID",
		},
	},
	{ // Jenkins
		marker: "JENKINS_URL", id: "BUILD_TAG", names: []string{"JOB_NAME"},
		attributes: map[attribute.Key]string{semconv.CICDPipelineNameKey: "JOB_NAME", semconv.CICDPipelineRunIDKey: "BUILD_TAG"},
	},
	{ // Nomad
		marker: "NOMAD_ALLOC_ID", id: "NOMAD_ALLOC_ID", names: []string{"NOMAD_JOB_NAME", "NOMAD_GROUP_NAME", "NOMAD_TASK_NAME"}, RunsServices: true,
	},
}

// commands are agents whose every run is one job.
var commands = []string{"terraform", "tofu", "terragrunt", "packer"}

// IsCommand reports whether a run of the named program is one job, and not a source of them.
func IsCommand(name string) bool { return slices.Contains(commands, name) }
