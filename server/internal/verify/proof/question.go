package proof

import (
	"fmt"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// The kinds of question.
const (
	// ChangedTest is an old test that the change reverses, removes or skips.
	ChangedTest = "changed-test"
	// UnsettledTest failed with the patch and never without it, too rarely to be sure.
	UnsettledTest = "unsettled-test"
	// SettingsEdit is a finished change's edit to CI, build or Patchlane's settings.
	SettingsEdit = "settings-edit"
	// NamedFileEdit is an edit to a file that the reproducer's command names.
	NamedFileEdit = "named-file-edit"
	// EditElsewhere is a finished change's edit to another part of the repository than the target.
	EditElsewhere = "edit-elsewhere"
	// UntestedChange is a change that no passing test ran, and that a failing or skipped one might have.
	UntestedChange = "untested-change"
	// SandboxFailure is a reproducer that fails on the base for want of something that only the sandbox may lack.
	SandboxFailure = "sandbox-failure"
)

func aboutTest(kind string, in *language.Report, id, evidence, message string, args ...any) *pb.Question {
	return &pb.Question{Name: wording.Test(id), Path: in.Tests[id].File, Kind: kind, Evidence: evidence, Message: fmt.Sprintf(message, args...)}
}

func aboutFile(kind, path, evidence, message string, args ...any) *pb.Question {
	return &pb.Question{Name: path, Path: path, Kind: kind, Evidence: evidence, Message: fmt.Sprintf(message, args...)}
}

// oldAndNew shows how one file differs between two trees. It is empty for one that no diff can hold.
func oldAndNew(before, after *tree.Tree, path string) string {
	only := func(name string) bool { return name == path }
	patch, _ := tree.Diff(before.Filter(only), after.Filter(only))
	if _, hunks, found := strings.Cut(patch.GetDiff(), "\n@@"); found {
		return "@@" + hunks
	}
	return ""
}
