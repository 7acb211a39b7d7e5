package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

func TestWriteTestsSaysWhyItWroteNone(t *testing.T) {
	for want, shown := range map[string]*pb.Example{
		"These examples vary a command or a request":      {Call: "GET /orders/2"},
		"No passing test could be written for 1 example.": {Call: `Parse("")`, Path: "units_test.go"},
	} {
		cmd, said := &cobra.Command{}, &strings.Builder{}
		cmd.SetErr(said)
		AddWriteTestsFlag(cmd)
		if err := cmd.ParseFlags([]string{"--write-tests", t.TempDir()}); err != nil {
			t.Fatal(err)
		}
		err := WriteTests(cmd, &pb.Verification{Examples: []*pb.Example{shown}})
		if err != nil || !strings.Contains(strings.Join(strings.Fields(said.String()), " "), want) {
			t.Errorf("it said %q, with error %v", said, err)
		}
	}
}
