package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/verify"
)

// exampleSettings takes the count from the finding, or else the target, or else the server.
func (r *run) exampleSettings() verify.ExampleSettings {
	if r.in.GetBenchmarkId() != "" {
		return verify.ExampleSettings{} // Nobody reads a benchmark's patches.
	}
	asked, configured := r.in.GetFinding().GetExamples(), r.lab.Config.Examples
	settings := verify.ExampleSettings{Count: *cmp.Or(configured.Count, &r.Examples), Budget: configured.Time, CheckTests: asked.GetCheckTests()}
	if asked != nil && asked.Count != nil {
		settings.Count = int(asked.GetCount())
	}
	return settings
}

// examplesAgain repeats a recorded search, if there was one. A slower machine gets the time to finish it.
func examplesAgain(recorded *pb.Verification, lab *target.Lab) verify.ExampleSettings {
	return verify.ExampleSettings{Count: len(recorded.GetExamples()), Budget: lab.Config.Examples.Time, Allowance: 2 * time.Minute}
}

// withWrongExamples turns a retry's marked examples into guidance, and into tests in the reproducer.
// It also returns what the reviewer thereby said of the patch.
func withWrongExamples(in *pb.Incident, request *pb.RetryIncidentRequest) (_ *pb.RetryIncidentRequest, objection string, err error) {
	if len(request.GetWrongExamples()) == 0 {
		return request, "", nil
	}
	request = proto.CloneOf(request)
	reproducer := proto.CloneOf(cmp.Or(request.GetReproducer(), in.GetFinding().GetReproducer()))
	shown := in.GetVerification().GetExamples()
	var sentences []string
	for _, wrong := range request.GetWrongExamples() {
		at := slices.IndexFunc(shown, func(e *pb.Example) bool { return e.GetName() == wrong.GetName() })
		if at < 0 {
			return nil, "", refusal.Invalid("UNKNOWN_EXAMPLE", "%q is no example of this incident's last patch; read the incident again", wrong.GetName())
		}
		sentence, test := correction(shown[at], wrong.GetMustBe())
		sentences = append(sentences, sentence)
		if test != nil {
			addTest(reproducer, test, shown[at].GetKind() == pb.ExampleKind_EXAMPLE_KIND_AS_BEFORE)
			request.Reproducer = reproducer
		}
	}
	objection = strings.Join(sentences, "\n")
	request.Guidance = strings.TrimSpace(request.GetGuidance() + "\n" + objection)
	return request, objection, nil
}

// correction says what a wrong example must give instead. Its test is nil if none could be written.
func correction(e *pb.Example, mustBe string) (string, *pb.ExampleTest) {
	call := wording.ExampleCall(e)
	isTheBug := e.GetBefore() == e.GetAfter() || e.GetFromReproducer() && e.GetVariation() == "" || e.GetKind() == pb.ExampleKind_EXAMPLE_KIND_STILL_CRASHES
	switch {
	case mustBe != "":
		return fmt.Sprintf("%s must give %s, and not %s.", call, mustBe, e.GetAfter()), e.GetTestOfAnyOther()
	case isTheBug:
		return fmt.Sprintf("%s must not give %s.", call, e.GetAfter()), e.GetTestOfAnyOther()
	}
	return fmt.Sprintf("%s must give %s as before, and not %s.", call, e.GetBefore(), e.GetAfter()), e.GetTestOfBefore()
}

// addTest freezes a test with the reproducer. One that fails on the base must turn green with the
// others. One that passes there is held by the proof that nothing broke.
func addTest(reproducer *pb.Reproducer, test *pb.ExampleTest, failsOnBase bool) {
	samePath := func(file *pb.File) bool { return file.GetPath() == test.GetFile().GetPath() }
	reproducer.Files = append(slices.DeleteFunc(reproducer.Files, samePath), test.GetFile())
	if changed := reproducer.GetChangedTests(); changed != nil && !slices.ContainsFunc(changed.GetBefore(), samePath) {
		changed.Before = append(changed.Before, &pb.File{Path: test.GetFile().GetPath(), Deleted: true})
	}
	if tests := reproducer.GetTests(); tests != nil && failsOnBase && !slices.Contains(tests.GetNames(), test.GetName()) {
		tests.Names = append(tests.Names, test.GetName())
	}
}

// declineAs rejects the patch that a reviewer has marked examples of, if it still awaits approval.
func (p *Pipeline) declineAs(ctx context.Context, caller, objection string, marked *pb.Incident) error {
	if objection == "" || marked.GetState() != incident.AwaitingApproval {
		return nil
	}
	_, err := p.Decide(ctx, marked.GetId(), &pb.Decision{
		Caller: caller, Comment: objection, PatchSha256: marked.GetPatch().GetSha256(), TreeSha256: marked.GetVerification().GetHashes().GetAfter(),
	}, nil, false)
	return err
}
