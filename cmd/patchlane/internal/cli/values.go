package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
)

type enum interface {
	~int32
	protoreflect.Enum
}

// EnumWords lists an enum's values as they are typed: "awaiting-approval".
func EnumWords[E enum]() []string {
	var words []string
	for values, i := E(0).Descriptor().Values(), 1; i < values.Len(); i++ {
		words = append(words, strings.ReplaceAll(wording.Of(E(values.Get(i).Number())), " ", "-"))
	}
	return words
}

// ParseEnum takes a value as it is typed, shown or named in the contract. Empty is the zero value.
func ParseEnum[E enum](flag, typed string) (E, error) {
	if typed == "" {
		return 0, nil
	}
	spaced := strings.NewReplacer("-", " ", "_", " ").Replace(strings.TrimSpace(typed))
	for values, i := E(0).Descriptor().Values(), 1; i < values.Len(); i++ {
		value := E(values.Get(i).Number())
		if strings.EqualFold(spaced, wording.Of(value)) || strings.EqualFold(typed, string(values.Get(i).Name())) {
			return value, nil
		}
	}
	return 0, UsageErrorf("--%s cannot be %q: choose one of %s", flag, typed, strings.Join(EnumWords[E](), ", "))
}

// CompleteFlag offers fixed words for a flag's value.
func CompleteFlag(cmd *cobra.Command, flag string, words ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

func AddEngineerFlag(cmd *cobra.Command, engineers *[]string) {
	cmd.Flags().StringSliceVar(engineers, "engineer", nil, "ask this engineer, by `NAME`; repeat to ask several in order (default: the target's)")
	CompleteFlag(cmd, "engineer", "search", "history", "model", "droid", ExternalEngineer)
}

// ExternalEngineer is an MCP client of the user's own.
const ExternalEngineer = "external"

// ParseBugs reads CASE[/VARIANT] arguments. The server says whether they exist.
func ParseBugs(names []string) []*pb.Bug {
	var bugs []*pb.Bug
	for _, name := range names {
		caseID, variantID, _ := strings.Cut(strings.ToLower(strings.TrimSpace(name)), "/")
		bugs = append(bugs, &pb.Bug{CaseId: caseID, VariantId: variantID})
	}
	return bugs
}

// TestReproducer returns nil for no names.
func TestReproducer(names []string) *pb.Reproducer {
	if len(names) == 0 {
		return nil
	}
	return &pb.Reproducer{Kind: &pb.Reproducer_Tests{Tests: &pb.TestReproducer{Names: names}}}
}
