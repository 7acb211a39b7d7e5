package history_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
	"github.com/patchlane/patchlane/server/internal/engineer/history"
	"github.com/patchlane/patchlane/server/internal/source"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify"
	"github.com/patchlane/patchlane/server/internal/verify/reproducer"
)

func newTask(t *testing.T, dir string, given *pb.Reproducer) *engineer.Task {
	t.Helper()
	from := source.Source{Path: dir, CacheDir: t.TempDir()}
	pinned, err := from.Pin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	task := &engineer.Task{Lab: targettest.LabOf(t, pinned.Tree), Log: &engineertest.Log{}}
	if task.History, err = from.History(t.Context(), pinned.Commit); err != nil {
		t.Fatal(err)
	}
	baselines := verify.NewBaselines(t.Context(), task.Lab, nil)
	defer baselines.Close()
	task.Reproduction, err = verify.Reproduce(t.Context(), baselines, given, nil, func(*pb.Event) {})
	if err != nil || task.Reproduction.GetReading() != pb.Reading_READING_RED {
		t.Fatal(task.Reproduction.GetReason(), err)
	}
	probe := reproducer.NewProbe(task.Lab, task.Reproduction)
	t.Cleanup(func() { probe.Close() })
	task.Read = probe.Read
	return task
}

func named(test string) *pb.Reproducer {
	return &pb.Reproducer{Kind: &pb.Reproducer_Tests{Tests: &pb.TestReproducer{Names: []string{test}}}}
}

// reverts checks the lines that history changes, and the commit that it names.
func reverts(t *testing.T, task *engineer.Task, commit string, lines ...string) *pb.Patch {
	t.Helper()
	proposal, err := history.New().Propose(t.Context(), task)
	if err != nil {
		t.Fatal(err, task.Log)
	}
	var got []string
	for _, hunk := range tree.Hunks(task.Lab.Base, proposal.Tree) {
		got = append(got, hunk.Path+": "+strings.TrimSpace(strings.Join(hunk.Added, "")))
	}
	report := proposal.Report
	if strings.Join(got, "\n") != strings.Join(lines, "\n") || report.GetRevertedCommit() != commit || !strings.HasPrefix(report.GetSummary(), "Revert") {
		t.Errorf("it wrote %q, and reports %v", got, report)
	}
	patch, _ := tree.Diff(task.Lab.Base, proposal.Tree)
	return patch
}

func givesUp(t *testing.T, task *engineer.Task, why string) []*pb.Lead {
	t.Helper()
	_, err := history.New().Propose(t.Context(), task)
	gaveUp, ok := errors.AsType[*engineer.GaveUp](err)
	if !ok || !strings.Contains(gaveUp.Reason, why) {
		t.Fatalf("want it to give up with %q, got %v", why, err)
	}
	return gaveUp.Leads
}

// shop returns a repository in which the discount still works.
func shop(t *testing.T) *engineertest.Repository {
	repo := engineertest.NewRepository(t)
	repo.Commit("Start", strings.Replace(engineertest.Shop, "price + discount", "price - discount", 1))
	return repo
}

const discountTest = "-- discount_test.go --\n" + engineertest.DiscountTest

func TestItCarriesOneGoTestBackAndRevertsOneHunk(t *testing.T) {
	t.Parallel()
	repo := shop(t)
	repo.Replace("price.go", "what is due", "the sum due")
	repo.Replace("price.go", "price - discount", "price + discount")
	guilty := repo.Commit("Tidy the total", "-- tax.go --\npackage shop\n\nconst Tax = 20\n")
	repo.Commit("Break the build", "-- gross.go --\npackage shop\n\nfunc Gross(\n")
	repo.Replace("price.go", "package shop\n", "// Package shop sells.\npackage shop\n")
	repo.Commit("Mend the build", "-- gross.go --\npackage shop\n\nfunc Gross(net int) int { return net + Tax }\n")
	repo.Write(`-- discount_test.go --
package shop

import (
	"strconv"
	"testing"
)

func TestGross(t *testing.T) { expect(t, len(strconv.Itoa(Gross(100))), 3) }

func TestDiscount(t *testing.T) { expect(t, Total(100, 30), 70) }
-- helper_test.go --
package shop

import "testing"

var newer = Gross

func expect(t *testing.T, got, want int) { checker{t}.equal(got, want) }

type checker struct{ *testing.T }

func (c checker) equal(got, want int) {
	if got != want {
		c.Fatalf("got %d, want %d", got, want)
	}
}
`)
	reverts(t, newTask(t, repo.Dir, named("TestDiscount")), guilty, "price.go: return price - discount")
}

func TestItGivesTheCommitAsALeadWhenTheRevertNoLongerFits(t *testing.T) {
	t.Parallel()
	repo := shop(t)
	repo.Replace("price.go", "price - discount", "price + discount")
	guilty := repo.Commit("Break it", "")
	repo.Replace("price.go", "price + discount", "max(price+discount, 0)")
	repo.Commit("Never pay the customer", discountTest)
	leads := givesUp(t, newTask(t, repo.Dir, named("TestDiscount")), guilty[:12])
	if len(leads) != 1 || leads[0].GetCommit() != guilty || !strings.Contains(leads[0].GetNote(), "+\treturn price + discount") {
		t.Errorf("the leads are %v", leads)
	}
}

func TestWithNoHistoryItGivesUpAtOnce(t *testing.T) {
	givesUp(t, &engineer.Task{}, "no history")
}

// The remaining cases are in shell, which history knows nothing about.
const script = `-- patchlane.yaml --
runner: custom
test: {command: [sh, tests/check.sh], format: tap}
-- tests/check.sh --
for file in *.sh; do . "./$file"; done
echo 1..1
if [ "$(total 100 30)" = 75 ]; then echo "ok 1 - total"; else echo "not ok 1 - total"; exit 1; fi
-- total.sh --
fee=5
# What is due.
currency=usd
total() {
  echo $(($1 - $2 + fee))
}
`

func TestItFindsTwoHunksThatMovedAndNeverRepeatsItself(t *testing.T) {
	t.Parallel()
	repo := engineertest.NewRepository(t)
	repo.Commit("Start", script)
	repo.Replace("total.sh", "fee=5", "fee=9")
	repo.Replace("total.sh", "usd", "eur")
	repo.Replace("total.sh", "$1 - $2", "$1 + $2")
	guilty := repo.Commit("Move to euros", "")
	repo.Git("mv", "total.sh", "sum.sh")
	repo.Commit("Rename", "")
	task := newTask(t, repo.Dir, named("total"))

	patch := reverts(t, task, guilty, "sum.sh: fee=5", "sum.sh: echo $(($1 - $2 + fee))")
	task.Rejected = append(task.Rejected, engineer.Rejection{Diff: patch.GetDiff()})
	patch = reverts(t, task, guilty, "sum.sh: fee=5", "sum.sh: currency=usd", "sum.sh: echo $(($1 - $2 + fee))")
	task.Rejected = append(task.Rejected, engineer.Rejection{Diff: patch.GetDiff()})
	givesUp(t, task, "has not been rejected")
}

func TestUncommittedChangesCanBeGuilty(t *testing.T) {
	t.Parallel()
	repo := engineertest.NewRepository(t)
	repo.Commit("Start", script)
	repo.Replace("total.sh", "fee=5", "fee=9")
	repo.Replace("total.sh", "usd", "eur")
	reverts(t, newTask(t, repo.Dir, named("total")), "", "total.sh: fee=5")
}

func TestACommitWithMissingObjectsIsSkipped(t *testing.T) {
	t.Parallel()
	repo := engineertest.NewRepository(t)
	repo.Commit("Start", script)
	repo.Replace("total.sh", "fee=5", "fee=9")
	guilty := repo.Commit("Raise the fee", "")
	repo.Commit("Add a picture", "-- logo.svg --\nlost\n")
	lost := repo.Git("rev-parse", "HEAD:logo.svg")
	repo.Commit("Redraw it", "-- logo.svg --\nkept\n")
	if err := os.Remove(filepath.Join(repo.Dir, ".git", "objects", lost[:2], lost[2:])); err != nil {
		t.Fatal(err)
	}
	reverts(t, newTask(t, repo.Dir, named("total")), guilty, "total.sh: fee=5")
}

func TestAFailureOfGitIsAFaultAndAPartialCloneIsNot(t *testing.T) {
	t.Parallel()
	for name, lost := range map[string]string{"a file": "HEAD~:total.sh", "a folder": "HEAD~^{tree}", "a commit": "HEAD~"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := engineertest.NewRepository(t)
			repo.Commit("Start", script)
			repo.Replace("total.sh", "fee=5", "fee=9")
			repo.Commit("Raise the fee", "")
			task, id := newTask(t, repo.Dir, named("total")), repo.Git("rev-parse", lost)
			if err := os.Remove(filepath.Join(repo.Dir, ".git", "objects", id[:2], id[2:])); err != nil {
				t.Fatal(err)
			}
			faults(t, task, "git ")
			if name != "a commit" {
				repo.Git("config", "remote.origin.promisor", "true")
				givesUp(t, task, "the history has a gap")
			}
		})
	}
	faults(t, &engineer.Task{Lab: targettest.Lab(t, script), History: source.Unreadable(errors.New("no mirror"))}, "no mirror")
}

func faults(t *testing.T, task *engineer.Task, why string) {
	t.Helper()
	_, err := history.New().Propose(t.Context(), task)
	if _, gaveUp := errors.AsType[*engineer.GaveUp](err); gaveUp || err == nil || !strings.Contains(err.Error(), why) {
		t.Fatalf("want a fault that names %q, got %#v", why, err)
	}
}

func TestABugThatWasAlwaysThereIsNoRegression(t *testing.T) {
	t.Parallel()
	repo := engineertest.NewRepository(t)
	repo.Commit("Start", strings.Replace(script, "fee=5", "fee=9", 1))
	repo.Replace("total.sh", "usd", "eur")
	repo.Commit("Move to euros", "")
	if leads := givesUp(t, newTask(t, repo.Dir, named("total")), "not look like a regression"); len(leads) > 0 {
		t.Errorf("it blames %v", leads)
	}
}

func TestItCarriesBackATestWhoseFileImportsANewerName(t *testing.T) {
	t.Parallel()
	for program, c := range map[string]struct{ start, file, newer, tests, test, mended string }{
		"node": {
			start: "-- package.json --\n" + `{"type": "module", "scripts": {"test": "node --test"}}` +
				"\n-- shop.js --\n// Prices.\n\nexport const total = (price, discount) =>\n  price - discount;\n",
			file: "shop.js", newer: "export const tax = 20;", test: "discount", mended: "price - discount;",
			tests: `-- test/shop.test.js --
import assert from "node:assert";
import { test } from "node:test";
import { tax, total } from "../shop.js";

test("tax", () => assert.equal(tax, 20));
test("discount", () => assert.equal(total(100, 30), 70));
`,
		},
		"python3": {
			start: "-- pytest.ini --\n[pytest]\n-- shop.py --\n# Prices.\n\ndef total(price, discount):\n    return price - discount\n",
			file:  "shop.py", newer: "TAX = 20", test: "test_discount", mended: "return price - discount",
			tests: `-- test_shop.py --
from shop import TAX, total

def test_tax():
    assert TAX == 20

def test_discount():
    assert total(100, 30) == 70
`,
		},
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			needs.Program(t, program)
			repo := engineertest.NewRepository(t)
			repo.Commit("Start", c.start)
			repo.Replace(c.file, "price - discount", "price + discount")
			guilty := repo.Commit("Break it", "")
			repo.Replace(c.file, "Prices.", "Prices.\n"+c.newer)
			repo.Commit("Add tax", c.tests)
			reverts(t, newTask(t, repo.Dir, named(c.test)), guilty, c.file+": "+c.mended)
		})
	}
}
