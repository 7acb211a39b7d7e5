package target_test

import (
	"testing"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

func TestAParsersSandboxHoldsNothingOfTheTarget(t *testing.T) {
	t.Parallel()
	lab := targettest.Lab(t, "-- patchlane.yaml --\nenv: {OWN: set}\nprepare: touch $PREPARED/kept\ntest: {command: 'true', format: tap}\n")
	recipe := sandbox.Recipe{Name: "parser", Steps: []sandbox.Command{{Args: []string{"touch", "/snapshot/parser/tool"}}}}
	command := sandbox.Command{Args: []string{"sh", "-c", "cat; echo $OWN; find /work /snapshot -type f"}, Stdin: []byte("source")}
	result, err := lab.Reader().Isolated(t.Context(), recipe, command)
	if got := string(result.Stdout); err != nil || got != "source\n/snapshot/parser/tool\n" {
		t.Errorf("got %q, %v", got, err)
	}
}
