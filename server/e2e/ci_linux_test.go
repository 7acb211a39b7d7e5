package e2e

import (
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/delivery/forge"
	"github.com/patchlane/patchlane/server/internal/delivery/forge/forgetest"
)

const (
	addTheTest = "cp ../../run.sh tests/run.sh"
	mendIt     = "sed -i 's/+ 2/+ 1/' count.sh"
)

// gate runs the action on a merge checkout of depth 1, as for a fork unless the context says otherwise.
func (r *ciRunner) gate(status int, context map[string]string) string {
	r.t.Helper()
	merge := r.must(`rm -rf work; git init -q work; cd work; git remote add origin "file://$HOME/origin"
		git fetch -q --depth=1 origin refs/pull/7/merge; git checkout -q FETCH_HEAD; git rev-parse HEAD`)
	all := map[string]string{
		"github.event_name": "pull_request", "github.sha": merge, "github.token": forgetest.ReadToken, "inputs.directory": "count",
		"github.event.pull_request.number": "7", "github.event.pull_request.head.sha": r.head, "github.event.pull_request.head.repo.full_name": "fork/pay",
	}
	maps.Copy(all, context)
	log, got := r.action("client/ci", all)
	if got != status {
		r.t.Fatalf("the gate ended with %d, not %d:\n%s", got, status, log)
	}
	return log
}

// comment runs the second action, and returns Patchlane's one comment.
func (r *ciRunner) comment() string {
	r.t.Helper()
	r.must("rm -rf work")
	log, status := r.action("client/ci/comment", map[string]string{
		"github.token": forgetest.Token, "github.event.workflow_run.head_sha": r.head, "github.event.workflow_run.html_url": "https://github.example/runs/1",
	})
	if status != 0 {
		r.t.Fatal(log)
	}
	return r.ourComment()
}

func (r *ciRunner) ourComment() (body string) {
	r.t.Helper()
	for _, comment := range r.host.State().Comments {
		if comment.Ours && body != "" {
			r.t.Fatal("there are two comments")
		} else if comment.Ours {
			body = comment.Body
		}
	}
	return body
}

// wantText returns the first pattern's match.
func wantText(t *testing.T, text string, patterns ...string) string {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Fatalf("no match for %s in:\n%s", pattern, text)
		}
	}
	return regexp.MustCompile(patterns[0]).FindString(text)
}

func TestTheActionGatesAForksPullRequest(t *testing.T) {
	r := newCIRunner(t, forgetest.GitHub)
	r.push("echo words >README.md")
	wantText(t, r.gate(0, nil), "No bug fix to judge")
	if comment := r.comment(); comment != "" {
		t.Errorf("a change that is no bug fix got %q", comment)
	}

	// What the change's code prints is no command to the runner.
	r.push(addTheTest + `; echo 'echo "# ##[error]forged @everyone"; next() { echo 5; }' >count.sh`)
	log := r.gate(1, nil)
	resume := strings.TrimPrefix(wantText(t, log, `::stop-commands::\w+`), "::stop-commands::")
	if before, rest, _ := strings.Cut(log, "::stop-commands::"); strings.Contains(before+strings.Split(rest, "\n::"+resume+"::\n")[1], "Verdict") {
		t.Errorf("commands are read while the result is shown:\n%s", log)
	}
	if strings.Contains(log, "cache/save") {
		t.Error("a fork saved a cache")
	}
	wantText(t, r.comment(), "### Patchlane: rejected", r.head, `\[Evidence]\(https://github.example/runs/1#artifacts\)`)
	wantText(t, r.gate(0, map[string]string{"inputs.report-only": "true"}), "Verdict: rejected")
	wantText(t, r.comment(), "### Patchlane: rejected", "only reports")

	r.push("git checkout -q main count.sh; " + mendIt + "; echo 'timeout: 5m' >>patchlane.yaml")
	wantText(t, r.gate(4, nil), `(?m)^::warning file=count/patchlane.yaml,line=\d+,title=Patchlane%3A`)
	answer := wantText(t, r.comment(), "/patchlane accept "+r.head+" patchlane.yaml", "needs review")
	r.host.Say(forge.Comment{Author: forgetest.Author, Body: answer})
	wantText(t, r.gate(4, nil), "author is the pull request's author")
	r.host.Say(forge.Comment{Author: forgetest.Maintainer, Body: answer})
	wantText(t, r.gate(0, map[string]string{"github.event.pull_request.head.repo.full_name": forgetest.Repository}), "cache/save")
	wantText(t, r.comment(), "### Patchlane: verified", "1 question answered")
	wantText(t, r.must("cat temp/patchlane-result/result.json"), "ci for github:maintainer")
	r.must("tar -tzf artifact/evidence.tar.gz")

	r.push("echo more >>README.md")
	r.gate(4, nil)
	wantText(t, r.gate(2, map[string]string{"github.event_name": "pull_request_target"}), "cannot run on pull_request_target")
}

func TestTheGitLabJobGatesAMergeRequest(t *testing.T) {
	r := newCIRunner(t, forgetest.GitLab)
	job := func(name string, status int, variables map[string]string) string {
		t.Helper()
		if name == "patchlane" {
			r.must("chmod -R u+w work 2>/dev/null || true; rm -rf work; git clone -q -b fix origin work")
			variables["PATCHLANE_DIRECTORY"] = "count"
		}
		log, got := r.gitLabJob(name, variables)
		if got != status {
			t.Fatalf("%s ended with %d, not %d:\n%s", name, got, status, log)
		}
		return log
	}
	r.push(addTheTest + "; " + mendIt + "; echo 'timeout: 5m' >>patchlane.yaml")
	job("patchlane", 4, map[string]string{})
	wantText(t, r.must("cat work/.patchlane-ci/result/code-quality.json"), `"path": "count/patchlane.yaml"`)
	wantText(t, job("patchlane-comment", 0, nil), "no comment")
	job("patchlane-comment", 0, map[string]string{"PATCHLANE_COMMENT_TOKEN": forgetest.Token})

	r.host.Say(forge.Comment{Author: forgetest.Maintainer, Body: wantText(t, r.ourComment(), "/patchlane accept "+r.head+" patchlane.yaml")})
	job("patchlane", 0, map[string]string{"PATCHLANE_READ_TOKEN": forgetest.ReadToken})
	job("patchlane-comment", 0, map[string]string{"PATCHLANE_COMMENT_TOKEN": forgetest.Token})
	wantText(t, r.ourComment(), "### Patchlane: verified")
}
