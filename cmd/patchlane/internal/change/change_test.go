package change

import (
	"fmt"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	markdown "github.com/yuin/goldmark/text"
	"pgregory.net/rapid"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// anyResult fills every text with markup, and with the word THEIRS.
func anyResult(t *rapid.T) Result {
	pieces := rapid.SampledFrom([]string{
		"THEIRS", "@THEIRS", "`", "``", "```", "\n", "\r", "\n\n", " ", "\\", "<img src=THEIRS>", "<!--", "[THEIRS](x)", "|", "~~~", "\n/merge", "\n::error::",
		"\u2028", "\x1b", "\xff", strings.Repeat("THEIRS 語", 40),
	})
	words := func() string { return strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(t, "words"), "") }
	v := &pb.Verification{
		Verdict: rapid.SampledFrom([]pb.Verdict{pb.Verdict_VERDICT_NEEDS_REVIEW, 1, 2, 3, 9}).Draw(t, "verdict"), Reason: words(),
		Proofs: []*pb.Proof{{Title: words(), Detail: words(), Output: strings.Repeat(words()+"\n", rapid.IntRange(0, 30).Draw(t, "lines"))}},
		Suite:  &pb.TestComparison{Broken: []string{words()}, SkippedOnBothSides: 1},
	}
	for range rapid.IntRange(0, 6).Draw(t, "questions") {
		v.Questions = append(v.Questions, &pb.Question{Name: words(), Kind: words(), Message: words(), Path: words()})
		v.Flags = append(v.Flags, &pb.Flag{Kind: words(), Message: words()})
	}
	for range rapid.IntRange(0, 25).Draw(t, "examples") {
		v.Examples = append(v.Examples, &pb.Example{Call: words(), Before: words(), After: words()})
	}
	return Result{Verification: v}
}

func TestACommentIsShortAndKeepsTheChangesTextInCode(t *testing.T) {
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser()
	rapid.Check(t, func(t *rapid.T) {
		place := rapid.SampledFrom([]Comment{{}, {Commit: strings.Repeat("c", 40), EvidenceURL: "https://ci.example/1", ReportOnly: true}}).Draw(t, "place")
		comment := anyResult(t).Markdown(place)
		if strings.Count(comment, "\n") > MaxCommentLines || strings.Contains(comment, "\n/") || strings.ContainsAny(comment, "\r\x1b") {
			t.Fatalf("it is too long, or has a command:\n%s", comment)
		}
		inCode := 0
		_ = ast.Walk(parser.Parse(markdown.NewReader([]byte(comment))), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
			if span, ok := node.(*ast.Text); ok && entering && node.Parent().Kind() == ast.KindCodeSpan {
				inCode += strings.Count(string(span.Value([]byte(comment))), "THEIRS")
			}
			if entering && node.Kind() == ast.KindFencedCodeBlock {
				inCode += strings.Count(string(node.Lines().Value([]byte(comment))), "THEIRS")
			}
			return ast.WalkContinue, nil
		})
		if inCode != strings.Count(comment, "THEIRS") {
			t.Fatalf("some of the change's text is outside code:\n%s", comment)
		}
	})
}

func TestAnAgentsAnswerIsShortAndStartsWithTheVerdict(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		answer := anyResult(t).ForAgent("The working tree")
		if len(answer) > MaxAgentBytes || !strings.HasPrefix(answer, "Verdict: ") || !strings.Contains(answer, "\nNext: ") {
			t.Fatalf("%d bytes:\n%s", len(answer), answer)
		}
	})
}

func TestAVerdictFitsOneScreen(t *testing.T) {
	absent := &pb.Proof{Status: pb.ProofStatus_PROOF_STATUS_ABSENT}
	verified := &pb.Verification{
		Verdict: pb.Verdict_VERDICT_VERIFIED, Reason: "why", Proofs: []*pb.Proof{{Status: pb.ProofStatus_PROOF_STATUS_HELD}, absent, absent},
	}
	for i := range 10 {
		verified.Examples = append(verified.Examples, &pb.Example{Call: fmt.Sprint("call ", i)})
		verified.Flags = append(verified.Flags, &pb.Flag{Message: "look"})
	}
	rejected := &pb.Verification{
		Verdict: pb.Verdict_VERDICT_REJECTED, Reason: "why",
		Proofs: []*pb.Proof{{Status: pb.ProofStatus_PROOF_STATUS_FAILED, Output: "first\n" + strings.Repeat("line\n", 500) + "last"}},
	}
	for v, want := range map[*pb.Verification][]string{verified: {"call 9", "8 more flags"}, rejected: {"first", "last"}} {
		var out strings.Builder
		Result{Verification: v}.Show(screen.New(&out), "")
		if shown := out.String(); strings.Count(shown, "\n") > 24 || !strings.Contains(shown, want[0]) || !strings.Contains(shown, want[1]) {
			t.Errorf("it shows:\n%s", shown)
		}
	}
}

func TestAnExampleKeepsItsCallAndBothResultsOnANarrowScreen(t *testing.T) {
	long := "error: " + strings.Repeat("x", 200) + " the cause"
	line := exampleWithin(&pb.Example{Kind: pb.ExampleKind_EXAMPLE_KIND_CHANGED, Call: `Parse("1.5k")`, Before: long, After: "1500", Test: "TestUnits"}, 78)
	if len([]rune(line)) > 78 || !strings.HasPrefix(line, `changed: Parse("1.5k"): error: `) || !strings.HasSuffix(line, "the cause → 1500") {
		t.Error(line)
	}
}
