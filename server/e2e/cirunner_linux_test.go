package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/patchlane/patchlane/server/internal/delivery/forge/forgetest"
	"github.com/patchlane/patchlane/server/servertest"
)

// ciRunner runs the steps in client/ci as a CI service would, and never as root. Its folder holds a
// copy of them, the program, and "origin", where a branch "fix" leaves main.
type ciRunner struct {
	t    *testing.T
	dir  string
	host *forgetest.Host
	// head is the newest commit of the pull request.
	head string
}

const nobody = 65534

func newCIRunner(t *testing.T, api forgetest.API) *ciRunner {
	t.Parallel()
	r := &ciRunner{t: t, dir: t.TempDir(), host: forgetest.Start(t, api)}
	program, err := os.ReadFile(servertest.Binary(t))
	Succeed(t, err, os.Chmod(filepath.Dir(r.dir), 0o755), os.WriteFile(r.dir+"/patchlane", program, 0o755),
		os.CopyFS(r.dir+"/source/client/ci", os.DirFS("../../client/ci")), os.CopyFS(r.dir+"/source/scripts", os.DirFS("../../scripts")),
		os.CopyFS(r.dir+"/origin/count", os.DirFS(servertest.Folder(t, CounterProject))))
	if os.Getuid() == 0 {
		Succeed(t, exec.Command("chown", "-R", fmt.Sprint(nobody), r.dir).Run())
	}
	r.must(`cd origin; git init -q -b main; git config uploadpack.allowAnySHA1InWant true; mv count/tests/run.sh ..
		grep -v 'by one' ../run.sh | sed s/1..2/1..1/ >count/tests/run.sh
		git add .; git commit -qm start; git branch fix; echo later >NEWS; git add .; git commit -qm later`)
	return r
}

func (r *ciRunner) shell(dir string, env map[string]string, script string) (output string, status int) {
	cmd := exec.Command("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = filepath.Join(r.dir, dir), []string{
		"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + r.dir, "GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@example.com", "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@example.com",
	}
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	out, err := cmd.CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return string(out), exit.ExitCode()
	}
	Succeed(r.t, err)
	return string(out), 0
}

func (r *ciRunner) must(script string) string {
	r.t.Helper()
	out, status := r.shell("", nil, script)
	if status != 0 {
		r.t.Fatalf("%s: %s", script, out)
	}
	return strings.TrimSpace(out)
}

// push commits what a script does in the project's folder, and makes the pull request's merge commit.
func (r *ciRunner) push(script string) {
	r.t.Helper()
	r.head = r.must(`cd origin/count; git checkout -q fix; ` + script + `; git add -A ..; git commit -qm change
		git checkout -q --detach main; git merge -q --no-ff --no-edit fix; git update-ref refs/pull/7/merge HEAD; git rev-parse fix`)
	r.host.Change(func(s *forgetest.State) { s.Head = r.head })
}

func readYAML[T any](t *testing.T, path string) (content T) {
	data, err := os.ReadFile(path)
	Succeed(t, err, yaml.Unmarshal(data, &content))
	return content
}

type action struct {
	Inputs map[string]struct{ Default string }
	Runs   struct {
		Steps []struct {
			ID, If, Run, Uses string
			Env, With         map[string]string
		}
	}
}

var expression = regexp.MustCompile(`\$\{\{ (.*?) }}`)

// action runs a composite action in the folder "work". Of the actions that it uses, those for artifacts
// copy a folder, and those for caches are only logged.
func (r *ciRunner) action(folder string, context map[string]string) (log string, status int) {
	r.t.Helper()
	path, temp := r.dir+"/source/"+folder, r.dir+"/temp"
	definition := readYAML[action](r.t, path+"/action.yml")
	context["inputs.binary"], context["runner.temp"] = r.dir+"/patchlane", temp
	for name, input := range definition.Inputs {
		context["inputs."+name] = cmp.Or(context["inputs."+name], input.Default)
	}
	expand := func(s string) string {
		return expression.ReplaceAllStringFunc(s, func(found string) string { return context[expression.FindStringSubmatch(found)[1]] })
	}
	r.must("chmod -R u+w temp 2>/dev/null || true; rm -rf temp; mkdir -p temp work")
	for _, step := range definition.Runs.Steps {
		if !holds(step.If, context) || status != 0 && !strings.Contains(step.If, "!cancelled()") {
			continue
		}
		env := map[string]string{
			"GITHUB_ACTION_PATH": path, "GITHUB_EVENT_NAME": context["github.event_name"], "GITHUB_SHA": context["github.sha"],
			"GITHUB_API_URL": r.host.Settings.APIURL, "GITHUB_REPOSITORY": forgetest.Repository, "GITHUB_SERVER_URL": "https://github.example",
			"GITHUB_RUN_ID": "1", "GITHUB_OUTPUT": temp + "/output-" + step.ID, "GITHUB_STEP_SUMMARY": temp + "/summary", "RUNNER_TEMP": temp,
		}
		for name, value := range step.Env {
			env[name] = expand(value)
		}
		used, _, _ := strings.Cut(step.Uses, "@")
		script := cmp.Or(step.Run, map[string]string{
			"actions/upload-artifact":   `rm -rf ../artifact; cp -r "$AT" ../artifact || true`,
			"actions/download-artifact": `cp -r ../artifact "$AT"`,
		}[used], "echo uses "+used)
		env["AT"] = expand(step.With["path"])
		output, stepStatus := r.shell("work", env, script)
		log, status = log+output, cmp.Or(status, stepStatus)
		outputs, _ := os.ReadFile(env["GITHUB_OUTPUT"])
		for line := range strings.Lines(string(outputs)) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
			context["steps."+step.ID+".outputs."+name] = value
		}
	}
	return log, status
}

// holds evaluates comparisons that are joined by &&.
func holds(condition string, context map[string]string) bool {
	for term := range strings.SplitSeq(condition, " && ") {
		if words := strings.Fields(term); len(words) == 3 && (context[words[0]] == strings.Trim(words[2], "'")) != (words[1] == "==") {
			return false
		}
	}
	return true
}

// gitLabJob runs a job's script in the folder "work", with the files of the job that installs.
func (r *ciRunner) gitLabJob(name string, variables map[string]string) (log string, status int) {
	jobs := readYAML[map[string]map[string]any](r.t, "../../client/ci/gitlab.yml")
	env := map[string]string{
		"CI_API_V4_URL": r.host.Settings.APIURL, "CI_MERGE_REQUEST_PROJECT_PATH": forgetest.Repository, "CI_MERGE_REQUEST_IID": "7",
		"CI_COMMIT_SHA": r.head, "CI_MERGE_REQUEST_DIFF_BASE_SHA": r.must("git -C origin merge-base main fix"), "CI_PIPELINE_URL": "https://gitlab.example/1",
	}
	for name, value := range jobs["variables"] {
		env[name] = fmt.Sprint(value)
	}
	for name, value := range variables {
		env[name] = value
	}
	script := "install -D ../patchlane .patchlane-ci/bin/patchlane"
	for _, line := range jobs[name]["script"].([]any) {
		script += "\n" + line.(string)
	}
	return r.shell("work", env, script)
}
