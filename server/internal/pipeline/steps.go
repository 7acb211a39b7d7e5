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
func (s *Subject) beginVerifier(ctx context.Context, baselines *verify.Baselines, reproduction *pb.Reproduction, examples verify.ExampleSettings, emit func(*pb.Event)) (*verify.Verifier, error) {
	original, err := baselines.Lab.Opened(s.Tree)
	if err != nil {
		return nil, err
	}
	return verify.Begin(ctx, verify.Inputs{Baselines: baselines, Reproduction: reproduction, HeldOut: s.HeldOut, Original: original, Examples: examples, Emit: emit}), nil
}

// judgeDiff takes a diff and not an engineer's tree, so that the bytes which a person approves are
// the bytes which were proven.
func judgeDiff(ctx context.Context, verifier *verify.Verifier, lab *target.Lab, patch *pb.Patch) (*pb.Verification, error) {
	patched, err := tree.Apply(lab.Base, []byte(writtenDiff(patch)))
	if err != nil {
		return nil, fmt.Errorf("apply the patch: %w", err)
	}
	if patch.GetDependency() == nil {
		return verifier.Judge(ctx, patched), nil
	}
	// A patch that breaks the wall was never packaged, and may not apply.
	packaged, _ := tree.Apply(lab.Closed().Base, []byte(patch.GetDiff()))
	return verifier.JudgePackaged(ctx, patched, packaged), nil
}
