package incident

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// Fingerprint is the same for patches that change the same lines of the same files, wherever those
// lines have moved to and whatever now stands around them.
func Fingerprint(patch *pb.Patch) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q\n", patch.GetFiles())
	for line := range strings.Lines(patch.GetDiff()) {
		if !strings.HasPrefix(line, " ") && !strings.HasPrefix(line, "@@") && !strings.HasPrefix(line, "index ") {
			sum.Write([]byte(line))
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// credit names the callers who wrote an attempt's patch, and whoever has rejected it before.
func (c *Change) credit(attempt *pb.Attempt) (err error) {
	in, patch := c.Incident, attempt.GetPatch()
	switch attempt.GetEngineer() {
	case Candidate:
		patch.Authors = slices.Clone(in.GetCandidateAuthors())
	case External:
		// A token outlasts a retry, so any of them may have sent it.
		patch.Authors = slices.Clone(in.GetConnectedAuthors())
	}
	fingerprint := Fingerprint(patch)
	for _, earlier := range in.GetAttempts() {
		if earlier.GetPatch() == nil || Fingerprint(earlier.GetPatch()) != fingerprint {
			continue
		}
		// Engineers are shown earlier patches, and one that hands a person's back has not written it.
		patch.Authors = withNames(patch.GetAuthors(), earlier.GetPatch().GetAuthors()...)
		if decision := earlier.GetDecision(); decision != nil {
			patch.Rejection = &pb.Rejection{IncidentId: in.GetId(), Caller: decision.GetCaller(), Time: decision.GetTime(), Comment: decision.GetComment()}
		}
	}
	if patch.GetRejection() == nil && in.GetBenchmarkId() == "" {
		patch.Rejection, err = c.Archive.Rejection(in.GetFinding().GetTarget(), fingerprint)
	}
	return err
}

// yieldsToOthers reports whether a person rejected an attempt's patch in this very incident, while
// engineers are left who may do better.
func (c *Change) yieldsToOthers(attempt *pb.Attempt) bool {
	engineers := c.Incident.GetEngineers()
	rejection := attempt.GetPatch().GetRejection()
	return rejection != nil && rejection.GetIncidentId() == c.Incident.GetId() && slices.Index(engineers, attempt.GetEngineer()) < len(engineers)-1
}

// rejectedBefore ends a line about a patch, if a person has rejected it.
func rejectedBefore(patch *pb.Patch) string {
	if patch.GetRejection() == nil {
		return ""
	}
	return "; " + patch.GetRejection().GetCaller() + " rejected this patch before"
}
