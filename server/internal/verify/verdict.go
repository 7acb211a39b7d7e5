package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
	"github.com/patchlane/patchlane/server/internal/verify/proof"
)

// message is the one place where a secret proof's output is dropped.
func message(of proof.Description, result proof.Result) *pb.Proof {
	measured := &pb.Proof{Kind: of.Kind, Title: of.Title, Public: of.Public, Status: result.Status, Detail: text.Ends(result.Detail, 500)}
	if of.Public {
		measured.Output = text.Clip(strings.TrimSpace(result.Output), measure.MaxShownBytes)
	}
	return measured
}

// Describe fills in the title and the secrecy of a proof that was stored without them.
func Describe(stored *pb.Proof) {
	for _, registered := range proof.All() {
		if of := registered.Describe(); of.Kind == stored.GetKind() {
			stored.Title, stored.Public = of.Title, of.Public
		}
	}
}

// conclude gathers the results, of which there may be fewer than steps, and gives the verdict.
// shown holds the examples and their questions, and may be nil.
func conclude(chain []step, results []proof.Result, shown *pb.Verification) *pb.Verification {
	v := &pb.Verification{Hashes: &pb.TreeHashes{}}
	var independent []string
	for i, current := range chain {
		result := proof.Result{Status: proof.NotRun, Detail: "an earlier step settled the verdict"}
		if i < len(results) {
			result = results[i]
		}
		v.Proofs = append(v.Proofs, message(current.Description, result))
		v.Flags = append(v.Flags, result.Flags...)
		v.Questions = append(v.Questions, result.Questions...)
		proto.Merge(v, result.Measured)
		if result.Independent != "" {
			independent = append(independent, result.Independent)
		}
	}
	proto.Merge(v, shown)
	v.Flags, v.Questions = tidyFlags(v.Flags), tidyQuestions(v.Questions)
	decide(v, independent)
	return v
}

// decide sets the verdict from the proofs. Only a chain with no gap is verified.
func decide(v *pb.Verification, independent []string) {
	if at := slices.IndexFunc(v.Proofs, func(p *pb.Proof) bool { return p.Status == proof.Failed }); at >= 0 {
		v.Verdict, v.Reason = pb.Verdict_VERDICT_REJECTED, v.Proofs[at].Detail
		return
	}
	if at := slices.IndexFunc(v.Proofs, func(p *pb.Proof) bool { return p.Status != proof.Held && p.Status != proof.Absent }); at >= 0 {
		v.Verdict, v.Reason = pb.Verdict_VERDICT_INCONCLUSIVE, v.Proofs[at].Detail
		return
	}
	v.Strength = pb.Strength_STRENGTH_VISIBLE_TESTS_ONLY
	if len(independent) > 0 {
		v.Strength = pb.Strength_STRENGTH_INDEPENDENT
	}
	decideByQuestions(v, strings.Join(independent, " and "))
}

// decideByQuestions gives the verdict of a chain with no gap. agreeing names the independent evidence.
func decideByQuestions(v *pb.Verification, agreeing string) {
	var open []string
	for _, question := range v.GetQuestions() {
		if question.GetAcceptedBy() == "" {
			open = append(open, question.GetName())
		}
	}
	switch {
	case len(open) > 0:
		v.Verdict = pb.Verdict_VERDICT_NEEDS_REVIEW
		v.Reason = text.Line(fmt.Sprintf("no proof failed, but a person must answer %s: %s", text.Count(len(open), "question"), measure.Listed(open)), 500)
	case v.Strength == pb.Strength_STRENGTH_INDEPENDENT:
		v.Verdict = pb.Verdict_VERDICT_VERIFIED
		v.Reason = "the bug is gone with the patch and back without it, nothing broke, and " + agreeing + " agreed"
	default:
		v.Verdict = pb.Verdict_VERDICT_VERIFIED
		v.Reason = "the bug is gone with the patch and back without it, and no visible test broke; nothing independent shows that it is fixed"
	}
}

// maxFlags keeps a verdict readable, whatever the size of the patch.
const maxFlags = 200

func tidyFlags(flags []*pb.Flag) []*pb.Flag {
	if len(flags) > maxFlags {
		flags = append(flags[:maxFlags], &pb.Flag{Kind: "more-flags", Message: fmt.Sprintf("only the first %d flags are listed", maxFlags)})
	}
	for _, flag := range flags {
		flag.Path, flag.Message = text.Clip(flag.Path, tree.MaxPathBytes), text.Line(text.Clip(flag.Message, 2<<10), 400)
	}
	slices.SortStableFunc(flags, func(a, b *pb.Flag) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Kind, b.Kind))
	})
	return flags
}

// Feedback words a verdict for the engineer whose patch it was. It tells why a public proof failed,
// and of the others only that they did.
func Feedback(verification *pb.Verification) string {
	var lines []string
	hidden := false
	for _, measured := range verification.GetProofs() {
		switch status := measured.GetStatus(); {
		case status != proof.Failed && status != proof.Inconclusive:
		case !measured.GetPublic():
			hidden = hidden || status == proof.Failed
		default:
			lines = append(lines, measured.GetDetail()+measure.Prefixed("\n", measured.GetOutput()))
		}
	}
	if hidden {
		lines = append(lines, "Checks that you cannot see failed. Fix the cause for every input, not just the reproducer's, and keep legitimate use working.")
	}
	headline := "The patch could not be judged."
	switch verification.GetVerdict() {
	case pb.Verdict_VERDICT_VERIFIED:
		headline = "The patch was verified."
	case pb.Verdict_VERDICT_REJECTED:
		headline = "The patch was rejected."
	case pb.Verdict_VERDICT_NEEDS_REVIEW:
		headline = "No proof failed, but the patch raises questions that only a person can answer."
		for _, question := range verification.GetQuestions() {
			lines = append(lines, question.GetMessage())
		}
	}
	return strings.Join(slices.Concat([]string{headline}, lines, wording.Examples(verification)), "\n")
}
