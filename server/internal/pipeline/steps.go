package pipeline

import (
	"context"
	"fmt"
	"sync"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify"
)

// These steps take a subject to a verdict, and store nothing. An incident's run and a bundle's share them.

// prepareLab readies a lab for the base with a reproducer's files in place. They have no say in what it fetches.
func prepareLab(ctx context.Context, provider sandbox.Provider, frozen *target.Target, emit func(*pb.Event)) (*target.Lab, error) {
	var mu sync.Mutex
	var last time.Time
	return target.Prepare(ctx, provider, frozen, func(line string) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(last) >= time.Second {
			last = time.Now()
			emit(&pb.Event{Summary: line, Detail: &pb.Event_Progress{Progress: &pb.Progress{Step: "snapshot"}}})
		}
	})
}

// beginVerifier starts measuring the base, once the bug has been reproduced.
func (s *Subject) beginVerifier(ctx context.Context, lab *target.Lab, reproduction *pb.Reproduction, examples verify.ExampleSettings, emit func(*pb.Event)) *verify.Verifier {
	return verify.Begin(ctx, verify.Inputs{Lab: lab, Reproduction: reproduction, HeldOut: s.HeldOut, Original: s.Tree, Examples: examples, Emit: emit})
}

// judgeDiff takes a diff and not an engineer's tree, so that the bytes which a person approves are
// the bytes which were proven.
func judgeDiff(ctx context.Context, verifier *verify.Verifier, base *tree.Tree, diff []byte) (*pb.Verification, error) {
	patched, err := tree.Apply(base, diff)
	if err != nil {
		return nil, fmt.Errorf("apply the patch: %w", err)
	}
	return verifier.Judge(ctx, patched), nil
}
