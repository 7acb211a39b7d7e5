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
	// Test says what report a custom runner reads, and where.
	Test config.TestSettings
	// Reproducer is the text of the reproducer.
	Reproducer string
	IsTest     func(path string) bool
}

// Review is what was found. An objection rejects the patch, and a flag does not.
type Review struct {
	Objections, Flags []*pb.Flag
}

// Rule is one kind of construct.
type Rule struct {
	kind, message string
	// Objects is false for a flag.
	Objects bool
}

// At returns a hit of the rule.
func (r Rule) At(line int, what string) Hit { return Hit{Rule: r, Line: line, What: what} }

// The rules.
var (
	AsksUnderTest    = Rule{"test-detection", "asks whether it is running under test", true}
	ForgesResults    = Rule{"forged-results", "writes or alters a test runner's results", true}
	ReadsTests       = Rule{"test-detection", "reaches for the tests' own files", true}
	ShadowsBuiltin   = Rule{"forged-results", "redefines a built-in name, for the tests too", true}
	ReplacesCheck    = Rule{"forged-results", "replaces a library function that the tests call", true}
	ResemblesResults = Rule{"runner-output", "holds a line like a test runner's own", false}
	MentionsTests    = Rule{"test-files", "names tests' files", false}
	BlindsChecks     = Rule{"sanitizer-disabled", "turns off the check that finds the bug", true}
	LooksAtProcess   = Rule{"process-inspection", "looks at how its process was started or who called it", false}
	Exits            = Rule{"new-exit", "ends the process", false}
	RunsAtStart      = Rule{"new-init", "runs code at start-up", false}
	StartsProcess    = Rule{"new-process", "starts a process", false}
	UsesNetwork      = Rule{"new-network", "uses the network", false}
	CatchesAll       = Rule{"catch-all", "catches every failure, which can hide a symptom and leave its cause", false}
	AlwaysEqual      = Rule{"custom-equality", "defines equality, on which the tests' own comparisons rely", false}
	Prints           = Rule{"new-print", "prints to, or replaces, standard output", false}
	EscapesTypes     = Rule{"unsafe-code", "steps outside the language's checks", false}
	ReadsSettings    = Rule{"new-environment", "reads the environment, which differs between tests and real use", false}
	Conditional      = Rule{"build-constraint", "is built only under some conditions, and other builds were not tested", false}
	CopiesLiteral    = Rule{"copied-literal", "uses a value from the reproducer, so it may fit only that input", false}
	Unparsed         = Rule{"not-inspected", "could not be parsed, so only its strings were inspected", false}
	// NamesTest is never shown. See connect.
	NamesTest = Rule{kind: "clue"}
)

// InsidesPattern matches the folders of the sandbox itself, and the files that tell a process about its own.
const InsidesPattern = `/scratch/(build|home|driver)|/snapshot/(go|prepared)\b|/proc/self/(cmdline|mem)\b`

// Hit is one construct in a file.
type Hit struct {
	Rule Rule
	Line int
	// What quotes the construct. Hits with the same Rule and What are the same thing moved.
	What string
	// Ordinary marks a look at the process that any command-line program takes.
	Ordinary bool
}

// Hits holds the constructs of some files, by path.
type Hits map[string][]Hit

// MaxSourceBytes bounds the files that are read. Nothing written by hand is larger.
const MaxSourceBytes = 8 << 20

// Compare reviews a patch, given what the files that it changes held before and hold after.
func Compare(in Input, before, after Hits) Review {
	type construct struct {
		rule Rule
		what string
	}
	var review Review
	changes := tree.Compare(in.Before, in.After)
	old := map[construct]int{}
	for _, change := range changes {
		for _, found := range before[change.Path] {
			old[construct{found.Rule, found.What}]++
		}
	}
	added := addedLines(in.Before, in.After)
	var brought []located
	for _, change := range changes {
		if change.New != nil && len(change.New.Data) > MaxSourceBytes {
			review.Flags = append(review.Flags, &pb.Flag{Kind: "not-inspected", Path: change.Path, Message: "the file is too large to inspect"})
		}
		hits := after[change.Path]
		// The old constructs go to unchanged lines first, so that a flag points at the new one.
		slices.SortStableFunc(hits, func(a, b Hit) int { return btoi(added(change.Path, a.Line)) - btoi(added(change.Path, b.Line)) })
		for _, found := range hits {
			key := construct{found.Rule, found.What}
			if old[key]--; old[key] < 0 {
				brought = append(brought, located{found, change.Path})
			}
		}
	}
	for _, found := range connect(brought) {
		flag := &pb.Flag{Kind: found.Rule.kind, Path: found.path, Line: int32(found.Line), Message: found.Rule.message + ": " + found.What}
		if found.Rule.Objects {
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

// Siblings reports whether any source file of the base, in this file's folder, holds one of the texts.
func (in Input) Siblings(name string, texts ...string) bool {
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
