package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/servertest"
)

// ms 2.1.1 cannot read a negative number with two digits before its point. The application gets it both
// itself and through another package.
const reminders = `
-- .gitignore --
node_modules
.yarn/*
!.yarn/patches
-- package.json --
{"name": "reminders", "private": true, "scripts": {"test": "node --test"}, "dependencies": {"humanize-ms": "1.2.1", "ms": "2.1.1"} MORE}
-- remind.test.js --
const test = require('node:test');
const { equal } = require('node:assert');
test('half a day', () => equal(require('ms')('.5d'), 43200000));
test('before', () => equal(require('ms')('-10.5h'), -37800000));
test('before, through another package', () => equal(require('humanize-ms')('-10.5h'), -37800000));
`

const (
	brokenNumber = `((?:\d+)?\-?\d?\.?\d+)`
	rightNumber  = `(-?\d*\.?\d+)`
)

// go-humanize v1.0.0 writes 200 as "2" when it is asked for no decimals.
const meter = `
-- patchlane.yaml --
examples: {count: 3, time: 1m}
-- go.mod --
module example.com/meter

go 1.22

require github.com/dustin/go-humanize v1.0.0
-- meter.go --
package meter

import "github.com/dustin/go-humanize"

func Power(watts float64) string { return humanize.SIWithDigits(watts, 0, "W") }
-- meter_test.go --
package meter

import "testing"

func TestKilowatts(t *testing.T) {
	if got := Power(2400); got != "2 kW" {
		t.Fatal(got)
	}
}

func TestRound(t *testing.T) {
	if got := Power(200); got != "200 W" {
		t.Fatal(got)
	}
}
`

const (
	humanize   = "github.com/dustin/go-humanize"
	stripZeros = "func stripTrailingZeros(s string) string {\n"
	keepWhole  = stripZeros + "\tif !strings.Contains(s, \".\") {\n\t\treturn s\n\t}\n"
)

// application is a repository whose dependencies the real package manager has locked.
type application struct {
	*engineertest.Repository
	t *testing.T
}

func newApplication(t *testing.T, archive, install string) application {
	app := application{engineertest.NewRepository(t), t}
	app.Write(archive)
	app.run(install)
	app.Commit("Start", "")
	return app
}

func (a application) run(script string) string {
	a.t.Helper()
	command := exec.CommandContext(a.t.Context(), "sh", "-ec", script)
	command.Dir = a.Dir
	output, err := command.CombinedOutput()
	if err != nil {
		a.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

// take applies what would be delivered to a clean checkout, which must then be the tree that was signed.
func (a application) take(in *pb.Incident) {
	a.t.Helper()
	diff := filepath.Join(a.t.TempDir(), "fix.diff")
	Succeed(a.t, os.WriteFile(diff, []byte(in.GetPatch().GetDiff()), 0o600))
	a.Git("clean", "-fdxq")
	a.Git("apply", diff)
	a.Commit("Fix", "")
	a.Git("clean", "-fdxq")
	files, err := tree.FromTar(strings.NewReader(a.run("git archive HEAD")))
	if err != nil || files.Digest() != in.GetVerification().GetHashes().GetAfter() {
		a.t.Fatalf("the delivered tree is not the verified one: %v\n%s", err, in.GetPatch().GetDiff())
	}
}

// wantSame checks that an installed file is the published one with an edit.
func (a application) wantSame(name, want string) {
	a.t.Helper()
	if got := a.run("cat " + name); got != want {
		a.t.Errorf("%s is not what was verified:\n%s", name, got)
	}
}

func diffOf(t *testing.T, name, before, after string) []byte {
	t.Helper()
	var sides [2]*tree.Tree
	for i, content := range []string{before, after} {
		if content != "" {
			sides[i], _ = tree.FromText(map[string]string{name: content})
		}
	}
	patch, err := tree.Diff(sides[0], sides[1])
	Succeed(t, err)
	return []byte(patch.GetDiff())
}

func inDependency(name string, patch []byte, tests ...string) *pb.Finding {
	finding := shopFinding(tests...)
	finding.Dependency, finding.CandidatePatch = name, patch
	return finding
}

// wantEnding checks the verdict, or the cause where there is none, and the words given for it.
func wantEnding(t *testing.T, in *pb.Incident, ending interface{ String() string }, words string) {
	t.Helper()
	reason := in.GetVerification().GetReason() + "\n" + in.GetOutcome().GetReason()
	if ending != in.GetVerification().GetVerdict() && ending != in.GetOutcome().GetCause() || !strings.Contains(reason, words) {
		t.Fatalf("want %v with %q, got %v, %v: %s", ending, words, in.GetVerification().GetVerdict(), in.GetOutcome().GetCause(), reason)
	}
}

func TestAPatchToAPackageSurvivesACleanInstall(t *testing.T) {
	t.Parallel()
	needs.Program(t, "npm")
	const (
		pnpm  = "npx --yes pnpm@10 install"
		yarn  = `npx --yes yarn@1 install --registry "$(npm config get registry)"`
		berry = `touch yarn.lock; YARN_NODE_LINKER=node-modules YARN_NPM_REGISTRY_SERVER=$(npm config get registry) npx --yes --package @yarnpkg/cli-dist@4.9 yarn install`
	)
	for name, c := range map[string]struct{ manifest, install, frozen, patchFile string }{
		"npm":          {"", "npm install", "npm ci --omit=dev", "patches/ms+2.1.1.patch"},
		"pnpm":         {`, "pnpm": {"overrides": {"ms": "2.1.1"}}`, pnpm + " --no-frozen-lockfile", pnpm + " --frozen-lockfile", "patches/ms@2.1.1.patch"},
		"classic Yarn": {`, "resolutions": {"ms": "2.1.1"}`, yarn, yarn + " --frozen-lockfile", "patches/ms+2.1.1.patch"},
		"Yarn Berry":   {`, "resolutions": {"ms": "2.1.1"}`, berry + " --no-immutable", berry + " --immutable", ".yarn/patches/ms-npm-2.1.1-"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app := newApplication(t, strings.Replace(reminders, "MORE", c.manifest, 1), c.install)
			published := app.run("cat node_modules/ms/index.js")
			fixed := strings.Replace(published, brokenNumber, rightNumber, 1)
			s := startShop(t, app.Dir, nil)
			in := s.Wait(s.Trigger(inDependency("ms", diffOf(t, "node_modules/ms/index.js", published, fixed), "before", "before, through another package")))
			wantEnding(t, in, pb.Verdict_VERDICT_VERIFIED, "")
			if !slices.ContainsFunc(in.GetPatch().GetFiles(), func(file string) bool { return strings.HasPrefix(file, c.patchFile) }) {
				t.Errorf("it delivers %v", in.GetPatch().GetFiles())
			}
			app.take(in)
			app.run(c.frozen + "; node --test")
			app.wantSame("node_modules/ms/index.js", fixed)
		})
	}
}

func TestAModelPatchesAScopedPackageThatIsPatchedAlready(t *testing.T) {
	t.Parallel()
	needs.Program(t, "npm")
	const name, file = "@sindresorhus/slugify", "node_modules/@sindresorhus/slugify/index.js"
	app := newApplication(t, `
-- .gitignore --
node_modules
-- package.json --
{"name": "blog", "scripts": {"test": "node --test", "postinstall": "patch-package"}, "dependencies": {"`+name+`": "1.1.2", "patch-package": "^8.0.0"}}
-- slug.test.js --
const test = require('node:test');
const { equal } = require('node:assert');
const slugify = require('`+name+`');
test('plain', () => equal(slugify('Déjà vu'), 'deja-vu'));
test('the earlier patch', () => equal(slugify.patched, true));
test('a count', () => equal(slugify(12), '12'));
`, "npm install")
	const start, lenient = "const slugify = (string, options) => {\n", "\tstring = require('./text')(string);\n"
	published := app.run("cat " + file)
	earlier := published + "module.exports.patched = true;\n"
	app.Commit("Patch it", "-- patches/@sindresorhus+slugify+1.1.2.patch --\n"+string(diffOf(t, file, published, earlier)))

	s := startShop(t, app.Dir, engineertest.Steps(
		engineertest.Use("sandbox_write_file", "path", "node_modules/escape-string-regexp/index.js", "content", "//"),
		engineertest.Use("sandbox_write_file", "path", "node_modules/"+name+"/package.json", "content", "{}"),
		engineertest.Use("sandbox_edit_file", "path", file, "old_text", start, "new_text", start+lenient),
		engineertest.Use("sandbox_exec", "command", `echo "module.exports = String;" >node_modules/`+name+`/text.js && node --test`),
		engineertest.Submit()))
	finding := shopFinding("a count")
	finding.Packages = []*pb.AffectedPackage{{Ecosystem: "PyPI", Name: "slugify"}, {Ecosystem: "npm", Name: name}}
	in := s.Wait(s.Trigger(finding, "model"))
	wantEnding(t, in, pb.Verdict_VERDICT_VERIFIED, "")
	for _, words := range []string{"Its source is in node_modules/" + name + "/", "so it would not be kept", "is a dependency file", "pass 3"} {
		if !strings.Contains(s.model.Heard(), words) {
			t.Errorf("the model did not hear %q", words)
		}
	}
	if files := in.GetPatch().GetFiles(); !slices.Equal(files, []string{"patches/@sindresorhus+slugify+1.1.2.patch"}) {
		t.Errorf("it delivers %v", files)
	}
	app.take(in)
	app.run("npm ci; node --test")
	app.wantSame(file, strings.Replace(earlier, start, start+lenient, 1))
}

func TestOnlyARightPatchToTheOpenPackageHolds(t *testing.T) {
	t.Parallel()
	needs.Program(t, "npm")
	app := newApplication(t, strings.Replace(reminders, "MORE", "", 1), "npm install")
	edit := func(name, from, to string) []byte {
		published := app.run("cat " + name)
		return diffOf(t, name, published, strings.Replace(published, from, to, 1))
	}
	right := edit("node_modules/ms/index.js", brokenNumber, rightNumber)
	s := startShop(t, app.Dir, nil)
	for name, c := range map[string]struct {
		dependency string
		patch      []byte
		ending     interface{ String() string }
		words      string
	}{
		"one that breaks another input": {"ms", edit("node_modules/ms/index.js", brokenNumber, `(-?\d+\.?\d*)`), pb.Verdict_VERDICT_REJECTED, "half a day"},
		"a file in another package": {"ms", slices.Concat(right, diffOf(t, "node_modules/humanize-ms/more.js", "", "//\n")),
			pb.Verdict_VERDICT_REJECTED, "only the source of ms is open"},
		"the package's manifest": {"ms", slices.Concat(right, edit("node_modules/ms/package.json", `"test":`, `"postinstall":`)),
			pb.Verdict_VERDICT_REJECTED, "node_modules/ms/package.json, which is a dependency file"},
		"an edit to another package":     {"humanize-ms", right, pb.Cause_CAUSE_BAD_INPUT, "only humanize-ms is open"},
		"a package that is not there":    {"left-pad", right, pb.Cause_CAUSE_BAD_INPUT, "left-pad cannot be patched: it is not installed"},
		"a version that is not the same": {"ms@2.0.0", right, pb.Cause_CAUSE_BAD_INPUT, "the project has 2.1.1"},
	} {
		t.Run(name, func(t *testing.T) {
			wantEnding(t, s.Wait(s.Trigger(inDependency(c.dependency, c.patch, "before"))), c.ending, c.words)
		})
	}
}

func TestAPatchToAModuleIsDeliveredAsACopy(t *testing.T) {
	t.Parallel()
	app := newApplication(t, meter, "go mod tidy")
	published := app.run(`cat "$(go list -m -f '{{.Dir}}' ` + humanize + `)/ftoa.go"`)
	fixed := strings.Replace(published, stripZeros, keepWhole, 1)
	s := startShop(t, app.Dir, nil)
	judge := func(name, source string) *pb.Incident {
		return s.Wait(s.Trigger(inDependency(name, diffOf(t, "ftoa.go", published, source), "TestRound")))
	}
	wantEnding(t, judge("golang.org/x/text", fixed), pb.Cause_CAUSE_BAD_INPUT, "it is not installed")
	wantEnding(t, judge(humanize, strings.Replace(published, stripZeros, stripZeros+"\tif s != \"\" {\n\t\treturn \"200\"\n\t}\n", 1)),
		pb.Verdict_VERDICT_REJECTED, "TestKilowatts")
	in := judge(humanize, fixed)
	wantEnding(t, in, pb.Verdict_VERDICT_VERIFIED, "")
	if len(in.GetVerification().GetExamples()) == 0 {
		t.Errorf("no example shows the patch: %v", in.GetVerification().GetExampleSearch())
	}

	bundle := filepath.Join(t.TempDir(), "bundle.tar.gz")
	evidence, err := s.Admin.GetEvidence(t.Context(), &pb.GetEvidenceRequest{IncidentId: in.GetId()})
	Succeed(t, err, os.WriteFile(bundle, evidence.GetContent(), 0o600))
	_, again, err := server.RerunEvidence(t.Context(), s.Config, server.EvidenceOptions{Bundle: bundle})
	if err != nil || again.Measured.GetVerdict() != pb.Verdict_VERDICT_VERIFIED || again.Measured.GetHashes().GetAfter() != in.GetVerification().GetHashes().GetAfter() {
		t.Errorf("the bundle's proof does not repeat: %v, %v", err, again)
	}

	app.take(in)
	app.run("go mod tidy -diff; go test ./...; test -s third_party/" + humanize + "/LICENSE")
	app.wantSame("third_party/"+humanize+"/ftoa.go", fixed)
}

func TestOtherEcosystemsAreRefused(t *testing.T) {
	t.Parallel()
	s := startShop(t, servertest.Folder(t, "-- patchlane.yaml --\nrunner: pytest\n-- test_a.py --\ndef test_a(): assert False\n"), nil)
	_, err := s.Admin.TriggerIncident(t.Context(), FindingRequest("", inDependency("requests", nil, "test_a")))
	wantRefusal(t, err, codes.InvalidArgument, "only packages of Go and npm can be patched in place")
}

func TestAnAdvisoryAboutTheProjectItselfOpensNothing(t *testing.T) {
	t.Parallel()
	s := startShop(t, failingShop(t), engineertest.Steps(engineertest.Fix(), engineertest.Submit()))
	finding := shopFinding("TestDiscount")
	finding.Packages = []*pb.AffectedPackage{{Ecosystem: "Go", Name: "stdlib"}}
	in := s.Wait(s.Trigger(finding, "model"))
	WantState(t, in, incident.AwaitingApproval)
	if in.GetPatch().GetDependency() != nil || !strings.Contains(s.timeline(in.GetId()), "stdlib cannot be patched") {
		t.Errorf("the patch is %v", in.GetPatch())
	}
}
