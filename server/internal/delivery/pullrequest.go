package delivery

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/review"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/delivery/forge"
	"github.com/patchlane/patchlane/server/internal/delivery/retry"
	"github.com/patchlane/patchlane/server/internal/evidence"
)

func (r *Repository) openPullRequest(ctx context.Context, in *pb.Incident, payload []byte) (receipt, error) {
	var result pushed
	if err := json.Unmarshal(payload, &result); err != nil {
		return receipt{}, retry.Never{Cause: err}
	}
	if err := r.checkVisibility(ctx); err != nil {
		return receipt{}, err
	}
	url, err := r.Forge.Open(ctx, forge.Proposal{Branch: result.Branch, Base: result.Base, Title: evidence.Subject(in), Body: pullRequestBody(in, result)})
	if err != nil {
		return receipt{}, err
	}
	result.PullRequest = url
	return receipt{"opened " + result.PullRequest, &result}, nil
}

// pullRequestBody is made of counts and hashes. A proof's own detail may quote a test's output.
func pullRequestBody(in *pb.Incident, result pushed) string {
	v := in.GetVerification()
	counts := func(c *pb.TestComparison) string {
		return fmt.Sprintf("%d passed before, %d after", c.GetBefore().GetPassed(), c.GetAfter().GetPassed())
	}
	table := evidence.ProofTable(v, func(proof *pb.Proof) string {
		if proof.Status != pb.ProofStatus_PROOF_STATUS_HELD {
			return ""
		}
		before, after := v.GetReplay().GetBefore(), v.GetReplay().GetAfter()
		return map[pb.ProofKind]string{
			pb.ProofKind_PROOF_KIND_SUITE:    counts(v.GetSuite()),
			pb.ProofKind_PROOF_KIND_HELD_OUT: counts(v.GetHeldOut()),
			pb.ProofKind_PROOF_KIND_REPLAY: fmt.Sprintf("%d of %d attacks succeeded before, %d after; %d of %d legitimate requests were refused",
				before.GetAttacksSucceeded(), before.GetAttacks(), after.GetAttacksSucceeded(), after.GetLegitimateRefused(), after.GetLegitimate()),
		}[proof.Kind]
	})
	body := fmt.Sprintf("**%s.** Approved in Patchlane by %s.\n\n", evidence.Verdict(v, in.GetDecision()), evidence.Code(in.GetDecision().GetCaller()))
	if result.BaseMoved {
		body += "> " + movedNotice(in, evidence.Code(result.Base)) + "\n\n"
	}
	body += table + "\n"
	if tests := in.GetReproduction().GetTests(); len(tests) > 0 {
		body += "- Reproducer: " + evidence.Listed(tests) + "\n"
	}
	if untested := wording.Untested(v.GetSuite()); untested != "" {
		body += "- Not tested: " + untested + "\n"
	}
	body += answerLines(in)
	if flags := len(v.GetFlags()); flags > 0 {
		body += fmt.Sprintf("- Patchlane flagged %s for a closer look, in the incident\n", text.Count(flags, "place"))
	}
	return body + fmt.Sprintf("- Verified on %s\n- Patch SHA-256: `%s`\n- Incident: `%s`, which has the signed evidence\n",
		in.GetBase().GetCommit(), in.GetPatch().GetSha256(), in.GetId())
}

// answerLines says who answered questions, and of which kinds. A question's name may be an example,
// which could quote a customer's data.
func answerLines(in *pb.Incident) string {
	kinds := map[string][]string{}
	for _, question := range in.GetVerification().GetQuestions() {
		by := review.AnsweredBy(question, in.GetDecision())
		kinds[by] = append(kinds[by], question.GetKind())
	}
	var lines string
	for _, by := range slices.Sorted(maps.Keys(kinds)) {
		distinct := slices.Compact(slices.Sorted(slices.Values(kinds[by])))
		lines += fmt.Sprintf("- %s answered %s that no test settles: %s\n", evidence.Code(by), text.Count(len(kinds[by]), "question"), evidence.Listed(distinct))
	}
	return lines
}
