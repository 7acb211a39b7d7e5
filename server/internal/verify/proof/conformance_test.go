package proof_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
	"github.com/patchlane/patchlane/server/internal/verify"
	"github.com/patchlane/patchlane/server/internal/verify/proof"
)

const project = `-- patchlane.yaml --
test: {command: [sh, tests/run.sh], format: tap}
-- tests/run.sh --
. ./abs.sh
count=0
check() { count=$((count + 1)); [ "$(abs "$2")" = "$3" ] && echo "ok $count - $1" || echo "not ok $count - $1"; }
for cases in tests/*.cases; do . "./$cases"; done
echo "1..$count"
-- tests/shown.cases --
check "drops the sign" -4 4
`

func withAbs(body string) string { return project + "-- abs.sh --\nabs() { echo " + body + "; }\n" }

// conformance returns, by title, the rules that each proof breaks.
func conformance(t *testing.T, proofs []proof.Proof) map[string][]string {
	lab := targettest.Lab(t, withAbs("$1"))
	baselines := verify.NewBaselines(t.Context(), lab, nil)
	defer baselines.Close()
	reproduction, err := verify.Reproduce(t.Context(), baselines, &pb.Reproducer{Kind: &pb.Reproducer_Tests{Tests: &pb.TestReproducer{Names: []string{"drops the sign"}}}}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	base := proof.NewBase(ctx, baselines, reproduction, targettest.Tree(t, "-- tests/secret.cases --\ncheck \"a secret case\" -9 9\n"), nil)
	lost, lose := context.WithCancel(ctx)
	lose()
	right, fitted := targettest.Tree(t, withAbs("${1#-}")), targettest.Tree(t, withAbs("4"))
	rightPatch, fittedPatch, lostPatch := base.NewPatch(ctx, right, right), base.NewPatch(ctx, fitted, fitted), base.NewPatch(lost, right, right)
	defer func() {
		stop()
		rightPatch.Close()
		fittedPatch.Close()
		lostPatch.Close()
		base.Close()
	}()

	broken, kinds := map[string][]string{}, map[pb.ProofKind]bool{0: true}
	for _, each := range proofs {
		about, check := each.Describe(), each.Begin(ctx, base)
		rule := func(name string, kept bool) {
			if !kept {
				broken[about.Title] = append(broken[about.Title], name)
			}
		}
		rule("has a title and a kind of its own", about.Title != "" && !kinds[about.Kind])
		kinds[about.Kind] = true

		result, err := check(ctx, rightPatch)
		rule("lets a right fix through", err == nil && (result.Status == proof.Held || result.Status == proof.Absent) && result.Detail != "" && len(result.Questions) == 0)

		result, err = check(lost, lostPatch)
		// Only a proof that admits a patch can do without a sandbox.
		rule("makes no verdict of a lost sandbox", err != nil || result.Status == proof.Inconclusive || result.Status == proof.Absent || about.Gate == proof.Admits && result.Status == proof.Held)

		result, _ = check(ctx, fittedPatch)
		if !about.Public {
			result.Output = ""
		}
		rule("keeps held-out tests secret", !strings.Contains(fmt.Sprint(result.Detail, result.Output, result.Flags, result.Questions), "secret"))
	}
	return broken
}

func TestEveryProofConforms(t *testing.T) {
	t.Parallel()
	if broken := conformance(t, proof.All()); len(broken) > 0 || len(proof.All()) != len(pb.ProofKind_name)-1 {
		t.Errorf("%d proofs are registered for %d kinds, and they break %v", len(proof.All()), len(pb.ProofKind_name)-1, broken)
	}
}

// scripted gives one result where it has its sandboxes, and another where they are lost.
type scripted struct {
	proof.Description
	usual, lost proof.Result
}

func (s scripted) Describe() proof.Description { return s.Description }

func (s scripted) Begin(context.Context, *proof.Base) proof.Check {
	return func(ctx context.Context, _ *proof.Patch) (proof.Result, error) {
		if ctx.Err() != nil {
			return s.lost, nil
		}
		return s.usual, nil
	}
}

func TestTheConformanceSuiteFailsBrokenProofs(t *testing.T) {
	t.Parallel()
	held, unmeasured := proof.Result{Status: proof.Held, Detail: "fine"}, proof.Result{Status: proof.Inconclusive}
	proofs := []proof.Proof{
		scripted{proof.Description{Title: "has a title and a kind of its own"}, held, unmeasured},
		scripted{proof.Description{Kind: 1, Title: "lets a right fix through"}, proof.Result{Status: proof.Failed, Detail: "no"}, unmeasured},
		scripted{proof.Description{Kind: 2, Title: "makes no verdict of a lost sandbox"}, held, held},
		scripted{proof.Description{Kind: 3, Title: "keeps held-out tests secret", Public: true}, proof.Result{Status: proof.Held, Detail: "fine", Output: "a secret case"}, unmeasured},
	}
	broken := conformance(t, proofs)
	for _, each := range proofs {
		if rule := each.Describe().Title; !slices.Equal(broken[rule], []string{rule}) {
			t.Errorf("a proof that breaks only %q was found to break %q", rule, broken[rule])
		}
	}
}
