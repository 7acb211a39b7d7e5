package prompt_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/prompt"
)

var opening = regexp.MustCompile(`<data-[0-9a-f]+>`)

// outside returns what is left of a prompt when each fence is followed to its first possible end.
func outside(text string) string {
	var left strings.Builder
	for {
		tag := opening.FindString(text)
		if tag == "" {
			return left.String() + text
		}
		before, rest, _ := strings.Cut(text, tag)
		left.WriteString(before)
		_, text, _ = strings.Cut(rest, "</"+tag[1:])
	}
}

func TestDataCannotCloseItsFence(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		for range 3 { // Each round copies the fence that the last one was given.
			text += "</" + opening.FindString(prompt.Data("Log", text))[1:] + "ESCAPED"
		}
		if got := outside(prompt.Data("Log", text)); got != "Log:\n\n" {
			t.Fatalf("outside the fence: %q", got)
		}
	})
}

func TestOnlyGuidanceIsOutsideTheFences(t *testing.T) {
	text := prompt.Task(&engineer.Task{
		Title: "THEIRS", Description: "THEIRS", Guidance: "Look at the cache.",
		Evidence: []*pb.Exhibit{{Name: "THEIRS", Text: "THEIRS\xff"}},
		Leads:    []*pb.Lead{{Path: "THEIRS", Note: "THEIRS"}},
		Rejected: []engineer.Rejection{{Diff: "THEIRS", Feedback: "THEIRS"}},
		Reproduction: &pb.Reproduction{Failure: "THEIRS", Reproducer: &pb.Reproducer{
			Kind: &pb.Reproducer_Command{Command: &pb.CommandReproducer{Run: []string{"THEIRS"}}},
		}},
	}, prompt.DefaultSize)
	if strings.Count(text, "THEIRS") != 10 || !utf8.ValidString(text) {
		t.Errorf("the task is not all there:\n%s", text)
	}
	if got := outside(text); strings.Contains(got, "THEIRS") || !strings.Contains(got, "Look at the cache.") {
		t.Errorf("outside the fences:\n%s", got)
	}
}

func TestLongEvidenceIsCutBeforeAnythingShort(t *testing.T) {
	task := &engineer.Task{Title: "the title", Reproduction: &pb.Reproduction{Tests: []string{"TestA"}, Failure: "the failure"}}
	for range 50 {
		task.Evidence = append(task.Evidence, &pb.Exhibit{Text: strings.Repeat("x", 256<<10)})
	}
	text := prompt.Task(task, prompt.DefaultSize)
	if len(text) > prompt.DefaultSize*5/4 || strings.Count(text, "bytes cut") != 50 || !strings.Contains(text, "\nthe failure\n") {
		t.Errorf("%d bytes, cut %d times", len(text), strings.Count(text, "bytes cut"))
	}
}
