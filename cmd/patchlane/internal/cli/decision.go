package cli

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/review"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
)

// DecisionOn binds a decision to the patch, the tree and the reversal list of this view of an incident.
func DecisionOn(incident *pb.Incident) *pb.ApproveRequest {
	return &pb.ApproveRequest{
		IncidentId:      incident.Id,
		PatchSha256:     incident.Patch.GetSha256(),
		ReversalsSha256: incident.Impact.GetReversalsSha256(),
		TreeSha256:      incident.Verification.GetHashes().GetAfter(),

		DeferLaterTransactions: true,
	}
}

// AddAcceptFlag lets a person answer questions by name.
func AddAcceptFlag(cmd *cobra.Command, names *[]string) {
	cmd.Flags().StringArrayVar(names, "accept", nil, "answer the question of this `NAME`, such as a test or a path, with \"that is meant\"; repeats")
}

// AskQuestions puts each open question to the person at the terminal. It returns their names, or
// false as soon as one is not accepted.
func AskQuestions(ctx context.Context, cmd *cobra.Command, incident *pb.Incident) (names []string, accepted bool, err error) {
	open := review.Open(incident.Verification, nil)
	for _, question := range open {
		Stdout(cmd).Paragraph(screen.Warn, question.Message)
		answer, err := Ask(ctx, cmd, "Do you accept "+text.Line(wording.Test(question.Name), 200)+"? [y/n]", "yes", "no")
		if err != nil || answer == "no" {
			return nil, false, err
		}
	}
	return review.Names(open), true, nil
}

func Decide(ctx context.Context, s *Session, approve bool, decision *pb.ApproveRequest) (*pb.Incident, error) {
	if approve {
		response, err := s.Approve(ctx, decision)
		return response.GetIncident(), err
	}
	response, err := s.Reject(ctx, &pb.RejectRequest{
		IncidentId:      decision.IncidentId,
		PatchSha256:     decision.PatchSha256,
		ReversalsSha256: decision.ReversalsSha256,
		TreeSha256:      decision.TreeSha256,
		Comment:         decision.Comment,
	})
	return response.GetIncident(), err
}

func ShowDecided(cmd *cobra.Command, s *Session, incident *pb.Incident) {
	out := Stdout(cmd)
	out.Line(screen.Plain.Ofs("Incident %s is ", incident.Id), screen.State(incident.State), screen.Plain.Of("."))
	out.Decision(incident.Decision)
	if incident.State == pb.IncidentState_INCIDENT_STATE_RESOLVED {
		Stderr(cmd).Linef("\nSave the patch, the signed evidence and the reversal list with:\n  %s --package fix.tar.gz", CommandLine(cmd, s, "show", incident))
	}
}

func ExplainHowToDecide(cmd *cobra.Command, s *Session, incident *pb.Incident) {
	Stderr(cmd).Linef("\nThe patch waits for a decision:\n  %s\n  %s", CommandLine(cmd, s, "approve", incident), CommandLine(cmd, s, "reject", incident))
}

// CommandLine is what to type to reach the same incident again, with the program as it was started.
func CommandLine(cmd *cobra.Command, s *Session, verb string, incident *pb.Incident) string {
	line := []string{os.Args[0], verb, incident.Id}
	if s.Local != nil {
		line = append(line, "--local")
	} else if cmd.Flags().Changed("url") {
		line = append(line, "--url", s.URL())
	}
	return strings.Join(line, " ")
}
