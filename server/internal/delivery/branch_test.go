package delivery

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/delivery/forge"
	"github.com/patchlane/patchlane/server/internal/delivery/forge/forgetest"
	"github.com/patchlane/patchlane/server/internal/delivery/github"
	"github.com/patchlane/patchlane/server/internal/delivery/gitlab"
	"github.com/patchlane/patchlane/server/internal/delivery/retry"
	"github.com/patchlane/patchlane/server/internal/evidence"
	"github.com/patchlane/patchlane/server/internal/source"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// project is a clone whose target is its folder "service", with a bare remote beside it.
type project struct {
	t    *testing.T
	dir  string
	repo *Repository
}

func newProject(t *testing.T) *project {
	t.Parallel()
	p := &project{t: t, dir: t.TempDir()}
	p.repo = &Repository{Remote: filepath.Join(p.dir, "remote.git"), CacheDir: filepath.Join(p.dir, "cache")}
	p.sh(`git init -q --bare -b trunk remote.git && git init -q -b trunk clone && cd clone && mkdir service && echo readme >README &&
		printf 'old\r\n' >service/pay.go && echo x >service/gone && echo 'seed cust_known' >service/seed && echo '*.go ident' >.gitattributes &&
		git add . && git commit -qm base && git push -q ../remote.git trunk`)
	return p
}

func (p *project) sh(script string) string {
	p.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = p.dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@example.com", "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@example.com")
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (p *project) branches() string { return p.sh("git -C remote.git for-each-ref") }

// approved pins the clone and describes an approved fix of it, whose reproducer holds test.
func (p *project) approved(test string) evidence.Contents {
	pinned := must(source.Source{Path: filepath.Join(p.dir, "clone", "service")}.Pin(p.t.Context()))
	in := &pb.Incident{
		Id: "00000000-0000-7000-8000-000000000001", Base: &pb.Base{Commit: pinned.Commit, Dirty: pinned.Dirty, Prefix: pinned.Prefix},
		Finding: &pb.Finding{
			Title: "Anyone can pay", Description: "cust_secret was robbed", Evidence: []*pb.Exhibit{{Text: "cust_secret"}},
			Transactions: []*pb.Transaction{{Id: "1", CustomerId: "cust_secret", RequesterId: "cust_known"}},
			Reproducer:   &pb.Reproducer{Files: []*pb.File{{Path: "pay_test.go", Content: []byte(test)}}},
		},
		Report: &pb.Report{RootCause: "cust_secret"},
	}
	c := evidence.Contents{Incident: in, Base: pinned.Tree}
	frozen := must(c.Frozen())
	patched := must(frozen.With(map[string]tree.File{"pay.go": {Data: []byte("new $Id: x $\r\n")}, "bin/tool": {Data: []byte{0, 1}, Mode: tree.Executable}}, "gone"))
	in.Patch = must(tree.Diff(frozen, patched))
	in.Verification = &pb.Verification{
		Verdict: pb.Verdict_VERDICT_VERIFIED, Hashes: &pb.TreeHashes{After: patched.Digest()},
		Proofs: []*pb.Proof{{Kind: pb.ProofKind_PROOF_KIND_RED, Title: "Red on the base", Status: pb.ProofStatus_PROOF_STATUS_HELD, Detail: "cust_secret"}},
	}
	in.Decision = &pb.Decision{Approved: true, Caller: "reviewer", Comment: "cust_secret", Time: timestamppb.Now(), PatchSha256: in.Patch.Sha256}
	return c
}

func (p *project) wantRefusal(c evidence.Contents, words string) {
	p.t.Helper()
	before := p.branches()
	_, err := p.repo.push(p.t.Context(), c)
	if _, final := errors.AsType[retry.Never](err); !final || !strings.Contains(err.Error(), words) || p.branches() != before {
		p.t.Errorf("error = %v, want a final one with %q and an untouched remote", err, words)
	}
}

func TestTheBranchHoldsExactlyTheApprovedBytesOnTheVerifiedBase(t *testing.T) {
	p := newProject(t)
	c := p.approved("pays as cust_known")
	first := must(p.repo.push(t.Context(), c)).pushed
	onBranch := must(source.Source{GitURL: p.repo.Remote, Ref: first.Branch, Subdir: "service", CacheDir: t.TempDir()}.Pin(t.Context()))
	if onBranch.Tree.Digest() != c.Incident.Verification.Hashes.After || first.BaseMoved || first.Base != "trunk" {
		t.Errorf("pushed %+v with %s", first, onBranch.Tree.Paths())
	}
	base := c.Incident.Base.Commit
	if got := p.sh("cd remote.git && git rev-parse trunk " + first.Branch + "^ && git show " + first.Branch + ":README"); got != base+"\n"+base+"\nreadme" {
		t.Errorf("the default branch, the parent and a file outside the target are\n%s", got)
	}
	if commit := p.sh("git -C remote.git show " + first.Branch); strings.Contains(commit, "cust_secret") {
		t.Errorf("the commit names a customer:\n%s", commit)
	}

	p.sh("cd clone && git commit -qm later --allow-empty && git push -q ../remote.git trunk")
	again := must(p.repo.push(t.Context(), c))
	if again.pushed.Commit != first.Commit || !again.pushed.BaseMoved || !strings.Contains(again.detail, "--rebase") {
		t.Errorf("after the base moved: %+v, %s", again.pushed, again.detail)
	}
	p.sh("cd clone && git push -qf ../remote.git trunk:" + first.Branch)
	p.wantRefusal(c, "other content")
}

func TestWhatIsNeverPushed(t *testing.T) {
	p := newProject(t)
	p.wantRefusal(p.approved(`pay("cust_secret")`), "pay_test.go names a customer")

	c := p.approved("test")
	p.sh(fmt.Sprintf("cd remote.git && git branch %s trunk && git symbolic-ref HEAD refs/heads/%[1]s", branchName(c.Incident)))
	p.wantRefusal(c, "never pushes")
	p.sh("cd remote.git && git symbolic-ref HEAD refs/heads/trunk && git branch -D " + branchName(c.Incident))

	p.sh("echo more >>clone/service/seed")
	p.wantRefusal(p.approved("test"), "not a git commit")
	p.sh("git -C clone commit -qam 'not pushed'")
	p.wantRefusal(p.approved("test"), "is not on the remote's branch")
}

func TestARemoteThatMayBePublicNeedsASetting(t *testing.T) {
	host := must(github.New(forge.Settings{Repository: "shop/pay", Token: "token"}))
	for _, c := range []struct {
		repo Repository
		ok   bool
	}{
		{Repository{Remote: "/srv/pay.git"}, true},
		{Repository{Remote: "git@git.example:shop/pay.git"}, false},
		{Repository{Remote: "https://git.example/shop/pay", Private: true}, true},
		{Repository{Remote: "git@github.com:shop/pay.git", Forge: host}, true},
		{Repository{Remote: "https://github.com/shop/mirror", Forge: host}, false},
	} {
		if err := c.repo.Check(); (err == nil) != c.ok {
			t.Errorf("%s: %v", c.repo.Remote, err)
		}
	}
}

func TestOnePullRequestIsOpenedOnAPrivateRepository(t *testing.T) {
	t.Run("GitHub", func(t *testing.T) { opensOnePullRequest(t, github.New, forgetest.GitHub) })
	t.Run("GitLab", func(t *testing.T) { opensOnePullRequest(t, gitlab.New, forgetest.GitLab) })
}

func opensOnePullRequest(t *testing.T, create forge.New, api forgetest.API) {
	p, host := newProject(t), forgetest.Start(t, api)
	c, expired := p.approved("test"), host.Settings
	p.repo.Forge, p.repo.Private = must(create(host.Settings)), true
	p.wantRefusal(c, "shop/pay is public")
	host.Change(func(s *forgetest.State) { s.Private, s.LoseAnswer = true, true })
	expired.Token = "expired"
	p.repo.Forge = must(create(expired))
	p.wantRefusal(c, "401: Bad credentials")

	p.repo.Forge = must(create(host.Settings))
	payload := must(json.Marshal(must(p.repo.push(t.Context(), c)).pushed))
	if _, err := p.repo.openPullRequest(t.Context(), c.Incident, payload); !errors.As(err, &retry.Later{}) {
		t.Fatalf("with its answer lost: %v", err)
	}
	opened, pulls := must(p.repo.openPullRequest(t.Context(), c.Incident, payload)), host.State().Opened
	if len(pulls) != 1 || !strings.HasSuffix(opened.pushed.PullRequest, "/1") {
		t.Fatalf("opened %+v, of %v", opened.pushed, pulls)
	}
	pull := pulls[0]
	if pull.Base != "trunk" || pull.Title != "Fix: Anyone can pay" || strings.Contains(pull.Body, "cust_") ||
		!strings.Contains(pull.Body, "visible tests only") || !strings.Contains(pull.Body, "| Red on the base | held |") {
		t.Errorf("pull request = %v", pull)
	}
}
