package measure

import (
	"fmt"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
)

// The limits on the raw output that is kept. Past the second, a leg keeps only a little.
const (
	maxLegOutput  = 1 << 20
	maxLegsOutput = 16 << 20
	minLegOutput  = 2 << 10
)

// Legs collects the commands of a chain for the evidence.
type Legs struct {
	mu        sync.Mutex
	all       []*pb.Leg
	bytes     int
	baselines sync.Map
}

// Recorder files commands under one proof and name.
type Recorder func(sandboxID string, reading pb.Reading, commands ...language.Command)

// Discard is a Recorder that keeps nothing.
func Discard(string, pb.Reading, ...language.Command) {}

// Of returns the Recorder for one proof and name.
func (l *Legs) Of(proof pb.ProofKind, name string, args ...any) Recorder {
	name = fmt.Sprintf(name, args...)
	return func(sandboxID string, reading pb.Reading, commands ...language.Command) {
		l.mu.Lock()
		defer l.mu.Unlock()
		for i, command := range commands {
			result := command.Result
			leg := &pb.Leg{Proof: proof, Name: name, SandboxId: sandboxID, ExitCode: int32(result.ExitCode), Duration: durationpb.New(result.Duration)}
			for _, arg := range command.Args {
				leg.Command = append(leg.Command, text.Clip(arg, 8<<10))
			}
			if i == len(commands)-1 {
				leg.Reading = reading
			}
			leg.Output = slices.Concat(result.Stdout, result.Stderr, result.ServiceOutput)
			if limit := max(minLegOutput, min(maxLegOutput, maxLegsOutput-l.bytes)); len(leg.Output) > limit {
				leg.Output = []byte(text.Clip(leg.Output, limit))
			}
			l.bytes += len(leg.Output)
			l.all = append(l.all, leg)
		}
	}
}

// Include adds copies of another collection's legs, which other verdicts may include too.
func (l *Legs) Include(other *Legs) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, leg := range other.List() {
		l.all = append(l.all, proto.CloneOf(leg))
	}
}

// IncludeBaseline adds a baseline's commands under a proof, once.
func (l *Legs) IncludeBaseline(proof pb.ProofKind, baseline *Baseline) {
	if _, known := l.baselines.LoadOrStore(baseline, true); known {
		return
	}
	name := baseline.Role
	if baseline.Remembered {
		name += ", from an earlier verdict"
	}
	var own Legs
	own.Of(proof, "%s", name)(baseline.SandboxID, pb.Reading_READING_UNSPECIFIED, baseline.Report.Commands...)
	l.Include(&own)
}

// List returns the legs in the order of the chain.
func (l *Legs) List() []*pb.Leg {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.SortedStableFunc(slices.Values(l.all), func(a, b *pb.Leg) int { return int(a.Proof - b.Proof) })
}
