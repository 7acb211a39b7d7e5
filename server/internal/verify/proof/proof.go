// Package proof holds the steps of the chain, one to a file, and the measurements that several share.
//
// A proof fails only for something that was seen with the patch and not without it, under the same
// conditions. Whatever could not be measured, or is as wrong on the base, is inconclusive.
package proof

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// Proof is one step of the chain. Its file registers it.
type Proof interface {
	Describe() Description
	// Begin starts whatever the proof measures on the base, once for all patches, and returns its check.
	Begin(ctx context.Context, base *Base) Check
}

// Check measures one patch. An error is a fault of the harness, and says nothing about the patch.
type Check func(ctx context.Context, patch *Patch) (Result, error)

// Description is what is known of a proof before it runs.
type Description struct {
	// Kind also gives its place in the chain.
	Kind  pb.ProofKind
	Title string
	// Public lets an engineer learn why it failed. Any other proof's detail, flags and questions must
	// name and quote nothing secret, and its output is dropped.
	Public bool
	Gate   Gate
}

// Gate says what becomes of the later proofs when one does not hold.
type Gate int

const (
	// NoGate lets them finish.
	NoGate Gate = iota
	// Admits starts none of them until it has held.
	Admits
	// Ends starts them beside it, and abandons them.
	Ends
)

var registered []Proof

func register(proof Proof) { registered = append(registered, proof) }

// All returns the chain.
func All() []Proof {
	return slices.SortedFunc(slices.Values(registered), func(a, b Proof) int { return cmp.Compare(a.Describe().Kind, b.Describe().Kind) })
}

// The ways in which a check can end.
const (
	Held         = pb.ProofStatus_PROOF_STATUS_HELD
	Failed       = pb.ProofStatus_PROOF_STATUS_FAILED
	Inconclusive = pb.ProofStatus_PROOF_STATUS_INCONCLUSIVE
	Absent       = pb.ProofStatus_PROOF_STATUS_ABSENT
	NotRun       = pb.ProofStatus_PROOF_STATUS_NOT_RUN
)

// Result is what a check found. The zero Result has nothing to say.
type Result struct {
	Status         pb.ProofStatus
	Detail, Output string
	// Independent, if set, names evidence that the patch's author never saw, which showed the bug on
	// the base and agreed with the patch.
	Independent string
	Flags       []*pb.Flag
	Questions   []*pb.Question
	// Measured is merged into the verification. It may be nil.
	Measured *pb.Verification
}

func held(detail string, args ...any) Result {
	return Result{Status: Held, Detail: fmt.Sprintf(detail, args...)}
}

func failed(detail string, args ...any) Result {
	return Result{Status: Failed, Detail: fmt.Sprintf(detail, args...)}
}

func unmeasured(detail string, args ...any) Result {
	return Result{Status: Inconclusive, Detail: fmt.Sprintf(detail, args...)}
}

// onlyOnce is the result of trouble that a second try did not show.
func onlyOnce(trouble string) Result {
	return unmeasured("with the patch, once and not again, %s", trouble)
}

func absent(detail string) Result { return Result{Status: Absent, Detail: detail} }

func (r Result) showing(output string) Result {
	r.Output = output
	return r
}

func (r Result) flagged(kind, path, message string, args ...any) Result {
	r.Flags = append(slices.Clip(r.Flags), &pb.Flag{Kind: kind, Path: path, Message: fmt.Sprintf(message, args...)})
	return r
}

// independent marks a result that held. Evidence that the broken base satisfies as well cannot tell a
// fix from a patch fitted to the visible tests, so it adds no strength.
func (r Result) independent(name string, sawBug bool) Result {
	if sawBug {
		r.Independent = name
		return r
	}
	r.Detail += ", as without the patch"
	return r.flagged("weak-proof", "", "%s saw nothing wrong with the unpatched code, so that proof shows only that nothing broke", name)
}

// worst returns the first failed result, else the first inconclusive one, else the first that says
// anything. It keeps the flags and questions of them all.
func worst(results ...Result) Result {
	var chosen Result
	for _, status := range []pb.ProofStatus{Failed, Inconclusive, Held, Absent} {
		if at := slices.IndexFunc(results, func(r Result) bool { return r.Status == status }); at >= 0 {
			chosen = results[at]
			break
		}
	}
	chosen.Flags, chosen.Questions = nil, nil
	for _, result := range results {
		chosen.Flags = append(chosen.Flags, result.Flags...)
		chosen.Questions = append(chosen.Questions, result.Questions...)
	}
	return chosen
}

// always is the check of a proof that no patch can change.
func always(result Result) Check {
	return func(context.Context, *Patch) (Result, error) { return result, nil }
}
