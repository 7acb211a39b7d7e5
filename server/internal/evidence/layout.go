package evidence

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify"
)

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// layout gathers a bundle's files. It keeps the first error, so that each step reads plainly.
type layout struct {
	Contents
	files   archive
	secrets secrets
	err     error
}

func layOut(c Contents) (archive, error) {
	l := &layout{Contents: c, files: archive{}, secrets: newSecrets(c.Secrets)}
	l.addIncident()
	l.addAttempts()
	l.addSource()
	for name, record := range c.Records {
		if c.IncludeHeldOut || !isHeldOut(name) {
			// The digest keeps apart two names that differ only in what safeName drops.
			l.scrubbed(fmt.Sprintf("prompts/%s-%.6s.txt", safeName(strings.TrimPrefix(name, "prompts/")), sha256Hex([]byte(name))), record)
		}
	}
	l.scrubbed("SUMMARY.md", []byte(summary(c)))
	return l.files, l.err
}

func (l *layout) scrubbed(name string, data []byte) { l.files[name] = l.secrets.scrub(data) }

func (l *layout) exact(name string, data []byte) {
	l.files[name] = data
	l.fail(l.secrets.refuse(name, data))
}

func (l *layout) fail(err error) { l.err = cmp.Or(l.err, err) }

func (l *layout) json(message proto.Message) []byte {
	data, err := stableJSON(message)
	l.fail(err)
	return data
}

func (l *layout) tar(name string, files *tree.Tree) {
	var out bytes.Buffer
	l.fail(files.WriteTar(&out))
	l.exact(name, out.Bytes())
}

func (l *layout) addIncident() {
	in := proto.CloneOf(l.Incident)
	finding := cmp.Or(in.Finding, &pb.Finding{})
	if len(finding.CandidatePatch) > 0 {
		l.scrubbed("candidate.diff", finding.CandidatePatch)
	}
	// Bytes would be in base64, where no secret could be seen. They have files of their own.
	finding.CandidatePatch = nil
	if finding.Reproducer != nil {
		finding.Reproducer.Files = nil
	}
	l.scrubbed("finding.json", l.json(finding))

	// Deliveries go on after the decision, and would make each download differ from the last.
	in.Finding, in.Reproduction, in.Deliveries, in.UpdateTime, in.LastSequence = nil, nil, nil, nil, 0
	dropOutput(in.GetVerification().GetLegs())
	for _, attempt := range in.Attempts {
		dropOutput(attempt.GetVerification().GetLegs())
	}
	l.scrubbed(incidentFile, l.json(in))

	if l.Reproduction != nil {
		l.addLegs("legs", l.Reproduction.Legs)
		frozen := proto.CloneOf(l.Reproduction)
		frozen.Reproducer, frozen.Failure = l.Reproducer(), string(l.secrets.scrub([]byte(frozen.Failure)))
		dropOutput(frozen.Legs)
		l.exact(reproductionFile, l.json(frozen))
	}
}

func dropOutput(legs []*pb.Leg) {
	for _, leg := range legs {
		leg.Output = nil
	}
}

func (l *layout) addAttempts() {
	for _, attempt := range l.Incident.GetAttempts() {
		folder := fmt.Sprintf("attempts/%d", attempt.Number)
		if attempt.Patch != nil {
			l.scrubbed(folder+"/"+patchFile, []byte(attempt.Patch.Diff))
		}
		l.addLegs(folder+"/legs", attempt.GetVerification().GetLegs())
	}
}

func (l *layout) addLegs(folder string, legs []*pb.Leg) {
	// Whatever ran beside held-out files may have printed them.
	private := map[string]bool{}
	for _, sandbox := range l.Incident.GetSandboxes() {
		private[sandbox.Id] = isHeldOut(sandbox.Role) || strings.HasPrefix(sandbox.Role, "replay") && l.HeldOut.Len() > 0
	}
	sawHeldOut := func(leg *pb.Leg) bool {
		return !proofOf(leg).Public && l.HeldOut.Len() > 0
	}
	for _, leg := range legs {
		private[leg.SandboxId] = leg.SandboxId != "" && (private[leg.SandboxId] || sawHeldOut(leg))
	}
	for i, leg := range legs {
		output := leg.Output
		if !l.IncludeHeldOut && (sawHeldOut(leg) || private[leg.SandboxId]) {
			output = []byte("[The output of held-out tests and traffic is left out of this bundle.]\n")
		}
		head := fmt.Sprintf("$ %s\n# %s; sandbox %s; exit status %d after %s\n\n",
			text.ShellWords(leg.Command...), proofOf(leg).Title, leg.SandboxId, leg.ExitCode, leg.Duration.AsDuration())
		l.scrubbed(fmt.Sprintf("%s/%03d-%s.log", folder, i+1, safeName(leg.Name)), append([]byte(head), output...))
	}
}

func proofOf(leg *pb.Leg) *pb.Proof {
	proof := &pb.Proof{Kind: leg.Proof}
	verify.Describe(proof)
	return proof
}

func (l *layout) addSource() {
	l.tar(baseFile, l.Base)
	if len(l.Config) > 0 {
		l.scrubbed(configFile, l.Config)
	}
	if l.IncludeHeldOut && l.HeldOut.Len() > 0 {
		l.tar(heldOutFile, l.HeldOut)
	}
	if len(l.Dependencies) > 0 {
		l.exact(dependenciesFile, l.Dependencies)
	}
	diff := []byte(l.Incident.GetPatch().GetDiff())
	if len(diff) > 0 {
		l.exact(patchFile, diff)
	}
	if written := l.Incident.GetPatch().GetDependency(); written != nil {
		l.scrubbed(sourceDiffFile, []byte(written.GetSourceDiff()))
	}
	// An incident may have ended because its reproducer or its patch does not fit the base. Its
	// bundle then says so, and has no scripts.
	frozen, err := l.Frozen()
	if err != nil {
		return
	}
	for _, file := range l.Reproducer().GetFiles() {
		l.fail(l.secrets.refuse(file.Path, file.Content))
	}
	if frozen.Digest() != l.Base.Digest() {
		added, err := tree.Diff(l.Base, frozen)
		l.fail(err)
		l.exact("reproducer.diff", []byte(added.GetDiff()))
	}
	if unfixed, err := tree.WithFiles(frozen, l.Reproduction.GetDeclarations()); err == nil && unfixed.Digest() != frozen.Digest() {
		declared, err := tree.Diff(frozen, unfixed)
		l.fail(err)
		l.exact("declarations.diff", []byte(declared.GetDiff()))
	}
	l.addWall()
	if patched, err := tree.Apply(frozen, diff); err == nil {
		l.addScripts(frozen, patched)
	}
}

func isHeldOut(name string) bool {
	return strings.Contains(strings.ToLower(unsafeInName.ReplaceAllString(strings.ReplaceAll(name, "_", ""), "")), "heldout")
}

func safeName(name string) string {
	name = strings.Trim(unsafeInName.ReplaceAllString(name, "-"), "-")
	return name[:min(len(name), 60)]
}
