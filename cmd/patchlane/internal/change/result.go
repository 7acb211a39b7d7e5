// Package change says briefly what the verifier made of a change: on a terminal, to a coding agent and
// under a pull request.
package change

import (
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/review"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server"
)

// Result is how the judging of a change ended. All its text may come from the change.
type Result struct {
	// Verification has a verdict and a reason even if the run stopped before any proof.
	*pb.Verification
	// NoFix says that the change has no test that shows a bug. Its verdict is then inconclusive.
	NoFix bool
}

// Of reads the result from an incident that has stopped.
func Of(in *pb.Incident) Result {
	if in.GetVerification().GetVerdict() != pb.Verdict_VERDICT_UNSPECIFIED {
		verification := proto.CloneOf(in.Verification)
		verification.Legs = nil
		return Result{Verification: verification}
	}
	result := stopped(in.GetOutcome().GetReason())
	if in.GetOutcome().GetCause() == pb.Cause_CAUSE_PATCH_REJECTED || in.GetOutcome().GetCause() == pb.Cause_CAUSE_NO_PATCH {
		result.Verdict = pb.Verdict_VERDICT_REJECTED
	}
	result.NoFix = in.GetOutcome().GetCause() == pb.Cause_CAUSE_ALREADY_GREEN ||
		strings.HasPrefix(in.GetReproduction().GetReason(), "no test shows the bug") // As when a feature's tests only lack its names.
	if result.NoFix {
		result.Reason = in.GetReproduction().GetReason()
	}
	if seen := in.GetReproduction(); seen.GetReading() != pb.Reading_READING_RED && seen.GetFailure() != "" {
		result.Proofs = []*pb.Proof{{
			Kind: pb.ProofKind_PROOF_KIND_RED, Status: pb.ProofStatus_PROOF_STATUS_INCONCLUSIVE, Detail: result.Reason, Output: seen.Failure,
		}}
	}
	return result
}

// OfError is the result of a change that could not be run.
func OfError(err error) Result {
	result := stopped(err.Error())
	result.NoFix = errors.As(err, &server.NoFixError{})
	return result
}

func stopped(reason string) Result {
	return Result{Verification: &pb.Verification{Verdict: pb.Verdict_VERDICT_INCONCLUSIVE, Reason: reason}}
}

// Finding is what to trigger for a command's own change.
func Finding(local *server.Local) *pb.Finding {
	return &pb.Finding{Target: local.Target, Title: text.Line(local.Change.Title, cli.MaxTitle), Reproducer: local.Change.Reproducer, CandidatePatch: local.Change.Patch}
}

// measured counts what the verdict rests on. It holds no text from the change.
func (r Result) measured() string {
	var facts []string
	held := 0
	for _, proof := range r.GetProofs() {
		if proof.GetStatus() == pb.ProofStatus_PROOF_STATUS_HELD {
			held++
		}
	}
	if held > 0 {
		facts = append(facts, text.Count(held, "proof")+" held")
	}
	if after := r.GetSuite().GetAfter(); after.GetPassed()+after.GetFailed() > 0 {
		facts = append(facts, fmt.Sprintf("%d of %s pass", after.GetPassed(), text.Count(after.GetPassed()+after.GetFailed(), "test")))
	}
	return strings.Join(facts, ", ")
}

// output returns both ends of what the failed proof printed, in at most so many lines.
func (r Result) output(most int) []string {
	for _, proof := range r.GetProofs() {
		if lines := ends(proof.GetOutput(), most); len(lines) > 0 {
			return lines
		}
	}
	return nil
}

func ends(output string, most int) []string {
	var lines []string
	for line := range strings.Lines(output) {
		if strings.TrimSpace(line) != "" {
			lines = append(lines, text.Ends(line, 160))
		}
	}
	if len(lines) <= most {
		return lines
	}
	head := most / 2
	tail := lines[len(lines)-(most-head-1):]
	return append(append(lines[:head:head], fmt.Sprintf("… %d lines …", len(lines)-most+1)), tail...)
}

// open returns the questions whose answers would settle the verdict.
func (r Result) open() []*pb.Question {
	if r.GetVerdict() != pb.Verdict_VERDICT_NEEDS_REVIEW {
		return nil
	}
	return review.Open(r.Verification, nil)
}

// visibleOnly reports whether a patch passed with no independent proof.
func (r Result) visibleOnly() bool {
	return review.Ready(r.GetVerdict()) && r.GetStrength() != pb.Strength_STRENGTH_INDEPENDENT
}

// exampleLine is wording.Example with each part cut, so that a long call cannot hide its result.
func exampleLine(e *pb.Example) string { return wording.Example(shortened(e, 80)) }

func shortened(e *pb.Example, limit int) *pb.Example {
	short := proto.CloneOf(e)
	for _, part := range []*string{&short.Call, &short.Given, &short.Before, &short.After, &short.Test, &short.Variation} {
		*part = text.Ends(*part, limit)
	}
	return short
}

// first returns the start of a list, and a line that counts the rest if there is any.
func first[T any](all []T, most int, noun string) (shown []T, rest string) {
	if len(all) <= most {
		return all, ""
	}
	return all[:most], "and " + text.Count(len(all)-most, "more "+noun)
}
