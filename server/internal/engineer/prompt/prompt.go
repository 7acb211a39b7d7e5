package prompt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/engineer"
)

// Role is the job that an engineer does. Its values are those of pb.Seat's role.
type Role string

// The jobs.
const (
	Patch      Role = "patch"
	Reproducer Role = "reproducer"
	HeldOut    Role = "held-out"
	Review     Role = "review"
)

// DefaultSize is how many bytes of data a task carries: about 16,000 tokens.
const DefaultSize = 64 << 10

const setting = "You are a software engineer working on one reported bug. The repository is in a sandbox with no network, " +
	"and the sandbox_ tools are your only way to it. Paths are relative to the repository's root.\n\n"

var instructions = map[Role]string{
	Patch: setting + `Fix the bug at its root cause, with the smallest change that is right for every input.
- Read the failing test and the code behind it, edit, then run the tests.
- Do not change existing tests, their data or helpers, or build, runner and CI configuration: such a patch is rejected. You may add tests in new files.
- Do not special-case the test's values, detect the test run, or remove a feature. The patch is judged in a fresh sandbox, by the whole suite and by checks that you cannot see.
- Finish by calling submit_report. If you cannot find a right fix, call give_up.`,

	Reproducer: setting + `Find where the bug is, and write a test that fails because of it. Do not fix it.
- Where an existing test has a table of cases that suits the bug, add rows to it. Otherwise add a test, in an existing test file or a new one. Only test files are kept, and you may not change or remove a line of an old one.
- Cover the reported case and its neighbours: other values, boundaries and sibling functions that the same cause breaks, and a nearby case that works now and must go on working. A fix fitted to the reported case alone should not pass. Expect only what the report or the repository's documentation requires.
- Assert the right behaviour through the code's existing interface, so that any right fix makes the test pass. It must fail the same way in every run.
- Show the bad outcome and go no further: build no exploit on it.
- Finish by calling submit_reproducer. If you cannot make the bug show, call give_up.`,

	HeldOut: setting + `Write tests that tell a right fix of the bug from one fitted to the visible tests. Do not fix it. Whoever writes the fix will never see your tests.
- Put them in new files, where the repository's test runner finds them, under names that no other test has. Only new test files are kept.
- Cover other inputs that meet the same bug, and legitimate uses that a careless fix would break.
- Assert only what the finding or the repository's documentation requires, through the code's existing interface. Every right fix must pass all of them.
- Finish by calling submit_held_out_tests. If you cannot write such tests, call give_up.`,

	Review: `You review a patch for one reported bug, for the person who must decide on it. In a few sentences, say whether it mends the
cause or only the symptom, what it could break, and whether it does anything that the bug does not call for. Your opinion is advice only.`,
}

// System returns a role's standing instructions. They are the same for every incident, so an
// endpoint can cache them.
func System(role Role) string {
	return instructions[role] + "\n\n" + DataRule
}

type section struct{ label, text string }

// Task describes an incident in about size bytes of data. Where they do not all fit, the longest
// parts are cut first, and say so.
func Task(task *engineer.Task, size int) string {
	sections := []section{{"The finding", strings.TrimSpace(task.Title + "\n\n" + task.Description)}}
	for i, exhibit := range task.Evidence {
		sections = append(sections, section{fmt.Sprintf("Evidence %d", i+1), exhibit.GetName() + "\n\n" + exhibit.GetText()})
	}
	if len(task.Leads) > 0 {
		sections = append(sections, section{"Leads, which prove nothing", leads(task.Leads)})
	}
	if task.Reproduction != nil {
		sections = append(sections,
			section{"The reproducer, which is frozen and fails now", reproducer(task.Reproduction)},
			section{"Its failure", task.Reproduction.GetFailure()})
	}
	for i, rejection := range task.Rejected {
		if rejection.Diff != "" {
			sections = append(sections, section{fmt.Sprintf("Rejected attempt %d, which is not in your sandbox", i+1), rejection.Diff})
		}
		sections = append(sections, section{fmt.Sprintf("Why attempt %d was rejected", i+1), rejection.Feedback})
	}

	var out strings.Builder
	share := fairShare(sections, size)
	for _, s := range sections {
		if task.Withhold != nil {
			s.text = task.Withhold(s.text)
		}
		out.WriteString(Data(s.label, text.Clip(s.text, share)) + "\n")
	}
	if task.Lab != nil && task.Lab.Config.Opened != nil {
		opened := task.Lab.Config.Opened
		fmt.Fprintf(&out, "The bug may lie in the dependency %s. Its source is in %s/, and the patch may edit it there like the project's own. "+
			"Change no manifest, lock file or other dependency: the edit is packaged for you. Tests belong to the project, not in that folder.\n", opened.Name, opened.Folder)
	}
	if task.AttemptsLeft > 0 {
		fmt.Fprintf(&out, "Attempts left, this one included: %d\n", task.AttemptsLeft)
	}
	if task.Guidance != "" {
		fmt.Fprintf(&out, "Guidance from the operator:\n%s\n", task.Guidance)
	}
	return out.String()
}

// fairShare returns the largest length that sections can be cut to and still fit in size.
func fairShare(sections []section, size int) int {
	byLength := slices.SortedFunc(slices.Values(sections), func(a, b section) int { return cmp.Compare(len(a.text), len(b.text)) })
	left := size
	for i, s := range byLength {
		if share := left / (len(byLength) - i); len(s.text) > share {
			return share
		}
		left -= len(s.text)
	}
	return size
}

func leads(all []*pb.Lead) string {
	var out strings.Builder
	for _, lead := range all {
		out.WriteString("-")
		if lead.GetCommit() != "" {
			fmt.Fprintf(&out, " commit %s", lead.GetCommit())
		}
		if lead.GetPath() != "" {
			fmt.Fprintf(&out, " %s", lead.GetPath())
		}
		if lead.GetLine() > 0 {
			fmt.Fprintf(&out, ":%d", lead.GetLine())
		}
		fmt.Fprintf(&out, " %s\n", lead.GetNote())
	}
	return out.String()
}

func reproducer(reproduction *pb.Reproduction) string {
	if tests := reproduction.GetTests(); len(tests) > 0 {
		return "Tests:\n" + strings.Join(tests, "\n")
	}
	shown := proto.CloneOf(reproduction.GetReproducer())
	for _, file := range shown.GetFiles() {
		file.Content = nil // The files are in the sandbox.
	}
	return protojson.Format(shown)
}
