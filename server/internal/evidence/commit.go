package evidence

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
)

// The author of Patchlane's commits. The domain is reserved, so it is nobody's.
const (
	AuthorName  = "Patchlane"
	AuthorEmail = "patchlane@patchlane.invalid"
)

// personalShape matches an e-mail address, a sum of money, or a number long enough to be an
// account's, a card's or a telephone's.
var personalShape = regexp.MustCompile(`\S+@\S+\.\S+|\p{Sc} ?\d|\d(?:[ -]?\d){8,}`)

// CustomerData lists the customers, accounts and keys that an incident's transactions name.
func CustomerData(in *pb.Incident) map[string]bool {
	values := map[string]bool{}
	for _, list := range [][]*pb.Transaction{in.GetFinding().GetTransactions(), in.GetImpact().GetUnreviewed()} {
		for _, t := range list {
			for _, value := range []string{t.Id, t.CustomerId, t.RequesterId, t.FromAccount, t.ToAccount, t.IdempotencyKey} {
				// Anything shorter turns up in ordinary words and numbers.
				if len(value) >= 4 {
					values[value] = true
				}
			}
		}
	}
	return values
}

// Subject is a line that may leave the server. It is the finding's title, unless that might speak
// of a customer; then it is made from the patch alone.
func Subject(in *pb.Incident) string {
	title := in.GetFinding().GetTitle()
	private := personalShape.MatchString(title) || string(secrets(nil).scrub([]byte(title))) != title
	for value := range CustomerData(in) {
		private = private || strings.Contains(strings.ToLower(title), strings.ToLower(value))
	}
	if private || strings.TrimSpace(title) == "" {
		return text.Line("Fix a bug in "+cmp.Or(strings.Join(in.GetPatch().GetFiles(), ", "), in.GetFinding().GetTarget()), 100)
	}
	return text.Line("Fix: "+title, 100)
}

// CommitMessage holds none of the finding's description, evidence or transactions, and nothing
// that an engineer or an approver wrote, since any of those may quote a customer's data.
func CommitMessage(in *pb.Incident) string {
	verdict := Verdict(in.GetVerification(), in.GetDecision())
	if untested := wording.Untested(in.GetVerification().GetSuite()); untested != "" {
		verdict += ".\n" + untested
	}
	return fmt.Sprintf("%s\n\n%s.\n\nPatchlane-Incident: %s\nPatchlane-Patch-SHA256: %s\nPatchlane-Approver: %s\n",
		Subject(in), verdict, in.GetId(), in.GetPatch().GetSha256(), text.Line(in.GetDecision().GetCaller(), 100))
}
