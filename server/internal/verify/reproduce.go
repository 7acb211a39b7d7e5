package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/config"
)

// repeats is how often a reproducer must give the same reading.
const repeats = 3

const maxShownOutput = 8 << 10

// Reproduce sees the bug on the lab's base, which must already hold the reproducer's files, and
// takes the wall. An error is a fault of the sandbox; any other reason for no red is in the result.
func Reproduce(ctx context.Context, lab *target.Lab, reproducer *pb.Reproducer, emit func(*pb.Event)) (*pb.Reproduction, error) {
	if reproducer.GetKind() == nil {
		return nil, errors.New("the reproducer is empty")
	}
	wall := Wall(lab.Target, reproducer)
	r := &reproduction{
		Reproduction: &pb.Reproduction{Reproducer: reproducer, WallSha256: WallDigest(wall), WallFiles: int32(len(wall))},
		bug:          newBug(lab, reproducer, reproducer.GetTests().GetNames()),
		stations:     stations{lab: lab},
	}
	defer r.stations.close()
	if err := r.run(ctx); err != nil {
		return nil, err
	}
	r.Legs, r.Reason = r.legs.list(), text.Line(text.Clip(r.Reason, 4<<10), 500)
	announce(emit, redProof(r.Reproduction))
	return r.Reproduction, nil
}

type reproduction struct {
	*pb.Reproduction
	bug      *bug
	stations stations
	legs     legs
}

func (r *reproduction) run(ctx context.Context) error {
	var s *station
	var err error
	if r.bug.GetChangedTests() != nil {
		s, err = r.findChangedTests(ctx)
	} else {
		s, err = r.bug.open(ctx, &r.stations, "reproducer", r.bug.lab.Base)
	}
	if err != nil || r.Reading != pb.Reading_READING_UNSPECIFIED {
		return err
	}
	runs, needed := repeats, repeats
	if declared := r.bug.GetIntermittent(); declared != nil {
		runs, needed = int(declared.GetRuns()), int(declared.GetRed())
	}
	var reds []observation
	for run := 1; run <= runs; run++ {
		record := r.legs.of(pb.ProofKind_PROOF_KIND_RED, "red %d", run)
		var seen observation
		if run == 1 && r.bug.GetTests() != nil {
			seen, err = r.resolveNames(ctx, s, record)
		} else {
			seen, err = r.bug.observe(ctx, s, runOptions{record: record})
		}
		switch {
		case err != nil || r.TestMissing:
			return err
		case seen.reading == harnessFault:
			r.end(harnessFault, seen.output, "%s", seen.summary)
			return nil
		case seen.reading == red:
			reds = append(reds, seen)
		}
	}
	r.conclude(reds, runs, needed)
	return nil
}

func (r *reproduction) end(reading pb.Reading, output, reason string, args ...any) {
	r.Reading, r.Failure, r.Reason = reading, text.Clip(strings.TrimSpace(output), maxShownOutput), fmt.Sprintf(reason, args...)
}

// resolveNames is the first run of named tests, which also learns their ids.
func (r *reproduction) resolveNames(ctx context.Context, s *station, record recorder) (observation, error) {
	report, err := s.observeTests(ctx, language.Selection{Names: r.bug.tests, Timeout: r.bug.timeout})
	if err != nil {
		return observation{}, err
	}
	var ids, missing []string
	for _, name := range r.bug.tests {
		matched := slices.DeleteFunc(report.IDs(), func(id string) bool { return id != name && !r.bug.lab.Match(name, id) })
		if ids = append(ids, matched...); len(matched) == 0 {
			missing = append(missing, name)
		}
	}
	slices.Sort(ids)
	r.bug.tests = outermost(slices.Compact(ids))
	seen := sightTests(report, r.bug.tests)
	if len(missing) > 0 {
		seen = sighting{trouble: missing[0] + " did not run: " + troubleOf(report)}
		if r.TestMissing = troubleOf(report) == ""; r.TestMissing {
			r.end(harnessFault, "", "there is no test named %s%s", strings.Join(missing, " or "), prefixed("; there is ", listed(similarTests(r.bug.lab.Target, missing[0]))))
		}
	}
	observed := r.bug.classify(seen, nil)
	record(s.id(), observed.reading, report.Commands...)
	return observed, nil
}

// similarTests returns the functions in test files whose names hold this one, in any letter case.
func similarTests(in *target.Target, name string) (similar []string) {
	declaration := regexp.MustCompile(`(?m)^\s*(?:func|(?:async )?def) ([Tt]est\w*)\(`)
	for _, path := range in.Base.Paths() {
		if file, _ := in.Base.File(path); in.Config.Class(path) == config.Test {
			for _, match := range declaration.FindAllSubmatch(file.Data, -1) {
				if function := string(match[1]); function != name && strings.Contains(strings.ToLower(function), strings.ToLower(name)) {
					similar = append(similar, function)
				}
			}
		}
	}
	return similar
}

// conclude freezes the failure, if the red runs are enough and agree.
func (r *reproduction) conclude(reds []observation, runs, needed int) {
	if len(reds) == 0 {
		r.Tests = r.bug.tests
		r.end(green, "", "%s already passes", cmp.Or(listed(r.bug.tests), "the reproducer"))
		return
	}
	first := reds[0]
	signed := joined(first.failures)
	differs := func(part func(signature) string) bool {
		return slices.ContainsFunc(reds, func(other observation) bool { return part(joined(other.failures)) != part(signed) })
	}
	switch {
	case len(reds) < needed && r.bug.GetIntermittent() == nil:
		r.end(differentBug, first.output, "the reproducer is flaky: it failed in %d of %d runs, and the finding does not declare an intermittent bug", len(reds), runs)
	case len(reds) < needed:
		r.end(differentBug, first.output, "the reproducer failed in %d of %d runs, and the finding promises %d", len(reds), runs, needed)
	case strings.HasPrefix(signed.identity, unmatched):
		r.end(differentBug, first.output, "the failure is %s", signed.identity)
	case !differs(func(s signature) string { return s.identity }):
		r.end(red, first.output, "")
		r.Identity, r.Site = signed.identity, signed.site
	case !differs(func(s signature) string { return s.site }):
		r.end(red, first.output, "")
		r.Identity, r.Site = signed.site, signed.site
	default:
		r.end(differentBug, first.output, "the reproducer fails in different ways from one run to the next")
	}
	// A named test that already passes shows nothing of the bug. The suite keeps it passing.
	r.Tests = slices.DeleteFunc(slices.Clone(r.bug.tests), func(id string) bool {
		status := first.report.Tests[id].Status
		return status != language.Failed && status != language.TimedOut && failingParent(first.report, id) == ""
	})
}

func redProof(reproduction *pb.Reproduction) *pb.Proof {
	if reproduction.GetReading() != red {
		return unmeasured("%s", cmp.Or(reproduction.GetReason(), "the bug was not reproduced")).as(pb.ProofKind_PROOF_KIND_RED)
	}
	how := fmt.Sprintf("%d times", repeats)
	if declared := reproduction.GetReproducer().GetIntermittent(); declared != nil {
		how = fmt.Sprintf("in at least %d of %d runs", declared.GetRed(), declared.GetRuns())
	}
	return held("%s failed %s, in the same way", cmp.Or(listed(reproduction.GetTests()), "the reproducer"), how).as(pb.ProofKind_PROOF_KIND_RED)
}

// listed names the first few of a list.
func listed(names []string) string {
	const shown = 3
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
