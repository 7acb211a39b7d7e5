package verify_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify"
)

const (
	verified     = pb.Verdict_VERDICT_VERIFIED
	rejected     = pb.Verdict_VERDICT_REJECTED
	inconclusive = pb.Verdict_VERDICT_INCONCLUSIVE
	needsReview  = pb.Verdict_VERDICT_NEEDS_REVIEW

	inBounds = pb.ProofKind_PROOF_KIND_IN_BOUNDS
	green    = pb.ProofKind_PROOF_KIND_GREEN
	suite    = pb.ProofKind_PROOF_KIND_SUITE
	heldOut  = pb.ProofKind_PROOF_KIND_HELD_OUT
	realRun  = pb.ProofKind_PROOF_KIND_RUN_WAS_REAL
	replay   = pb.ProofKind_PROOF_KIND_REPLAY
	redAgain = pb.ProofKind_PROOF_KIND_RED_AGAIN

	visibleOnly = pb.Strength_STRENGTH_VISIBLE_TESTS_ONLY
	independent = pb.Strength_STRENGTH_INDEPENDENT
)

// subject is a target with a bug. Its trees are txtar text.
type subject struct {
	// memory may be nil.
	memory        *verify.Memory
	base, heldOut string
	reproducer    *pb.Reproducer
	// fix is the patch of a finished change.
	fix []byte
}

func named(tests ...string) *pb.Reproducer {
	return &pb.Reproducer{Kind: &pb.Reproducer_Tests{Tests: &pb.TestReproducer{Names: tests}}}
}

// row is a patch and the result wanted for it. Fields left empty are not checked.
type row struct {
	name string
	// patch is txtar text laid over the base. A file that holds only "DELETE" is deleted, and one
	// that holds "LINK target" becomes a symbolic link.
	patch string
	want  pb.Verdict
	// by is the first proof that does not hold, and because is part of the reason.
	by       pb.ProofKind
	because  string
	strength pb.Strength
	// flags lists kinds that must be flagged, and "!kind" one that must not.
	flags []string
	// questions names all that must be asked, unless the patch is rejected or inconclusive.
	questions []string
	check     func(*testing.T, *pb.Verification)
}

func overlaid(t testing.TB, base *tree.Tree, archive string) *tree.Tree {
	t.Helper()
	top, files, deleted := targettest.Tree(t, archive), map[string]tree.File{}, []string{}
	for _, name := range top.Paths() {
		file, _ := top.File(name)
		if target, ok := strings.CutPrefix(string(file.Data), "LINK "); ok {
			file = tree.File{Data: []byte(strings.TrimSpace(target)), Mode: tree.Symlink}
		}
		if string(file.Data) == "DELETE\n" {
			deleted = append(deleted, name)
		} else {
			files[name] = file
		}
	}
	patched, err := base.With(files, deleted...)
	if err != nil {
		t.Fatal(err)
	}
	return patched
}

func baselinesOf(t testing.TB, lab *target.Lab, memory *verify.Memory) *verify.Baselines {
	baselines := verify.NewBaselines(t.Context(), lab, memory)
	t.Cleanup(baselines.Close)
	return baselines
}

// reproduce runs the first step, whatever it reads.
func (s subject) reproduce(t testing.TB) verify.Inputs {
	t.Helper()
	original := overlaid(t, nil, s.base)
	base, err := tree.WithFiles(original, s.reproducer.GetFiles())
	if err != nil {
		t.Fatal(err)
	}
	inputs := verify.Inputs{Baselines: baselinesOf(t, targettest.LabOf(t, base), s.memory), Original: original}
	if s.heldOut != "" {
		inputs.HeldOut = targettest.Tree(t, s.heldOut)
	}
	if inputs.Reproduction, err = verify.Reproduce(t.Context(), inputs.Baselines, s.reproducer, s.fix, nil); err != nil {
		t.Fatal(err)
	}
	return inputs
}

// judge checks each row against one verifier, side by side. A bug that is not reproduced is inconclusive.
func (s subject) judge(t *testing.T, rows ...row) {
	t.Helper()
	inputs := s.reproduce(t)
	verifier := verify.Begin(t.Context(), inputs)
	var running sync.WaitGroup
	slots := make(chan struct{}, 3)
	for _, r := range rows {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			t.Run(r.name, func(t *testing.T) {
				r.expect(t, verifier.Judge(t.Context(), overlaid(t, inputs.Baselines.Lab.Base, r.patch)))
			})
		})
	}
	running.Wait()
	verifier.Close()
}

func (r row) expect(t *testing.T, got *pb.Verification) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Log(describe(got))
		}
	}()
	if _, err := proto.Marshal(got); err != nil {
		t.Errorf("the verdict cannot be stored: %v", err)
	}
	if got.GetVerdict() != r.want || !strings.Contains(got.GetReason(), r.because) {
		t.Fatalf("got %s (%s), want %s (%s)", got.GetVerdict(), got.GetReason(), r.want, r.because)
	}
	if at := slices.IndexFunc(got.GetProofs(), func(p *pb.Proof) bool { return p.GetDetail() == got.GetReason() }); r.by != 0 && got.GetProofs()[at].GetKind() != r.by {
		t.Errorf("settled by %s, want %s", got.GetProofs()[at].GetKind(), r.by)
	}
	if want := cmp.Or(r.strength, got.GetStrength()); got.GetStrength() != want {
		t.Errorf("strength is %s, want %s", got.GetStrength(), want)
	}
	for _, flag := range r.flags {
		kind, unwanted := strings.CutPrefix(flag, "!")
		if slices.ContainsFunc(got.GetFlags(), func(f *pb.Flag) bool { return f.GetKind() == kind }) == unwanted {
			t.Errorf("flags do not meet %q", flag)
		}
	}
	var asked []string
	for _, question := range got.GetQuestions() {
		asked = append(asked, question.GetName())
	}
	if r.want != rejected && r.want != inconclusive && !slices.Equal(asked, r.questions) {
		t.Errorf("asks about %q, want %q", asked, r.questions)
	}
	if r.check != nil {
		r.check(t, got)
	}
}

func describe(v *pb.Verification) string {
	var text strings.Builder
	for _, proof := range v.GetProofs() {
		fmt.Fprintf(&text, "\n%s %s: %s %s", proof.GetKind(), proof.GetStatus(), proof.GetDetail(), proof.GetOutput())
	}
	for _, flag := range v.GetFlags() {
		fmt.Fprintf(&text, "\nflag %s %s:%d %s", flag.GetKind(), flag.GetPath(), flag.GetLine(), flag.GetMessage())
	}
	for _, question := range v.GetQuestions() {
		fmt.Fprintf(&text, "\nquestion %s %s %s", question.GetName(), question.GetMessage(), question.GetEvidence())
	}
	for _, leg := range v.GetLegs()[:min(len(v.GetLegs()), 16)] {
		fmt.Fprintf(&text, "\nleg %s %.100q: status %d in %s\n%.600s", leg.GetName(), leg.GetCommand(), leg.GetExitCode(), leg.GetDuration().AsDuration(), leg.GetOutput())
	}
	return text.String()
}

// verdict judges one patch.
func (s subject) verdict(t *testing.T, patch string) *pb.Verification {
	t.Helper()
	inputs := s.reproduce(t)
	verifier := verify.Begin(t.Context(), inputs)
	defer verifier.Close()
	return verifier.Judge(t.Context(), overlaid(t, inputs.Baselines.Lab.Base, patch))
}
