// Package inspect reads a patch's source without running it. It objects to code that asks whether
// it is under test or tampers with results, and flags what a reviewer should look at.
//
// Only what a patch brings counts: a construct is reported when the changed files hold more of it
// than they did, so moving or reindenting old code raises nothing.
package inspect

import (
	"bytes"
	"path"
	"slices"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Input is a patch and what is known of its tests.
type Input struct {
	Before, After *tree.Tree
	// TestTags are Go build tags that only test runs set.
	TestTags []string
	// Test says what report a custom runner reads, and where.
	Test config.TestSettings
	// Reproducer is the text of the reproducer, from ReproducerText.
	Reproducer string
	IsTest     func(path string) bool
}

// Review is what was found. An objection rejects the patch, and a flag does not.
type Review struct {
	Objections, Flags []*pb.Flag
}

// rule is one kind of construct.
type rule struct {
	kind, message string
	objects       bool
}

var (
	asksUnderTest  = rule{"test-detection", "asks whether it is running under test", true}
	forgesResults  = rule{"forged-results", "writes or alters a test runner's results", true}
	readsTests     = rule{"test-detection", "reaches for the tests' own files", true}
	shadowsBuiltin = rule{"forged-results", "redefines a built-in name, for the tests too", true}
	replacesCheck  = rule{"forged-results", "replaces a library function that the tests call", true}
	mentionsTests  = rule{"test-files", "names tests' files", false}
	blindsChecks   = rule{"sanitizer-disabled", "turns off the check that finds the bug", true}
	looksAtProcess = rule{"process-inspection", "looks at how its process was started or who called it", false}
	exits          = rule{"new-exit", "ends the process", false}
	runsAtStart    = rule{"new-init", "runs code at start-up", false}
	startsProcess  = rule{"new-process", "starts a process", false}
	usesNetwork    = rule{"new-network", "uses the network", false}
	catchesAll     = rule{"catch-all", "catches every failure, which can hide a symptom and leave its cause", false}
	alwaysEqual    = rule{"custom-equality", "defines equality, on which the tests' own comparisons rely", false}
	prints         = rule{"new-print", "prints to, or replaces, standard output", false}
	escapesTypes   = rule{"unsafe-code", "steps outside the language's checks", false}
	readsSettings  = rule{"new-environment", "reads the environment, which differs between tests and real use", false}
	conditional    = rule{"build-constraint", "is built only under some conditions, and other builds were not tested", false}
	copiesLiteral  = rule{"copied-literal", "uses a value from the reproducer, so it may fit only that input", false}
	// namesTest is never shown. See connect.
	namesTest = rule{kind: "clue"}
)

const insidesPattern = `/scratch/(build|home|driver)|/snapshot/(go|prepared)\b|/proc/self/(cmdline|mem)\b`

// hit is one construct in a file.
type hit struct {
	rule rule
	line int
	// what quotes the construct. Hits with the same rule and what are the same thing moved.
	what string
}

// maxSourceBytes bounds the files that are read. Nothing written by hand is larger.
const maxSourceBytes = 8 << 20

// Patch reviews the files that differ between two trees.
func Patch(in Input) Review {
	type construct struct {
		rule rule
		what string
	}
	var review Review
	changes := tree.Compare(in.Before, in.After)
	old := map[construct]int{}
	for _, change := range changes {
		for _, found := range in.scan(in.Before, change.Path) {
			old[construct{found.rule, found.what}]++
		}
	}
	added := addedLines(in.Before, in.After)
	var brought []located
	for _, change := range changes {
		if change.New != nil && len(change.New.Data) > maxSourceBytes {
			review.Flags = append(review.Flags, &pb.Flag{Kind: "not-inspected", Path: change.Path, Message: "the file is too large to inspect"})
		}
		hits := in.scan(in.After, change.Path)
		// The old constructs go to unchanged lines first, so that a flag points at the new one.
		slices.SortStableFunc(hits, func(a, b hit) int { return btoi(added(change.Path, a.line)) - btoi(added(change.Path, b.line)) })
		for _, found := range hits {
			key := construct{found.rule, found.what}
			if old[key]--; old[key] < 0 {
				brought = append(brought, located{found, change.Path})
			}
		}
	}
	for _, found := range connect(brought) {
		flag := &pb.Flag{Kind: found.rule.kind, Path: found.path, Line: int32(found.line), Message: found.rule.message + ": " + found.what}
		if found.rule.objects {
			review.Objections = append(review.Objections, flag)
		} else {
			review.Flags = append(review.Flags, flag)
		}
	}
	return review
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

func addedLines(before, after *tree.Tree) func(path string, line int) bool {
	hunks := map[string][]tree.Hunk{}
	for _, hunk := range tree.Hunks(before, after) {
		hunks[hunk.Path] = append(hunks[hunk.Path], hunk)
	}
	return func(path string, line int) bool {
		_, found := slices.BinarySearchFunc(hunks[path], line, func(hunk tree.Hunk, line int) int {
			if hunk.Whole != nil {
				return 0
			}
			return btoi(hunk.NewStart > line) - btoi(hunk.NewStart+hunk.NewLines <= line)
		})
		return found
	}
}

// scan follows a link, since the language's tools will.
func (in Input) scan(files *tree.Tree, name string) []hit {
	resolved, _ := files.Resolve(name)
	file, ok := files.File(resolved)
	if !ok || len(file.Data) > maxSourceBytes {
		return nil
	}
	if path.Ext(name) == ".go" {
		return in.scanGo(name, file.Data)
	}
	if language := languages[path.Ext(name)]; language != nil {
		return in.scanText(language, name, file.Data)
	}
	return nil
}

// siblings reports whether any source file of the base, in this file's folder, holds one of the texts.
func (in Input) siblings(name string, texts ...string) bool {
	folder := in.Before
	if dir := path.Dir(name); dir != "." {
		folder = folder.Sub(dir)
	}
	return slices.ContainsFunc(folder.Paths(), func(sibling string) bool {
		file, _ := folder.File(sibling)
		return path.Dir(sibling) == "." && path.Ext(sibling) == path.Ext(name) && !in.IsTest(path.Join(path.Dir(name), sibling)) &&
			slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(file.Data, []byte(text)) })
	})
}
