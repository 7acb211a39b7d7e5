// Package ci holds the commands behind the GitHub Action and the GitLab job. Judging a change and
// commenting on it are two commands, so that only the one which runs no code has a token that writes.
package ci

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/change"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
)

const tokenVariable = "PATCHLANE_FORGE_TOKEN"

// NewCommand groups the two.
func NewCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "pr", Short: "Gate a pull request, and comment on it"}
	cmd.AddCommand(newVerifyCommand(), newCommentCommand())
	return cmd
}

// pullRequest is what both commands are told by the job that runs them.
type pullRequest struct {
	forge    string
	settings server.ForgeSettings
	number   int
	comment  change.Comment
}

var (
	commitID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	plainURL = regexp.MustCompile(`^https?://[^\s()<>]+$`)
)

func (p *pullRequest) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&p.forge, "forge", "", "the host's `KIND`: github or gitlab; its token is in $"+tokenVariable)
	flags.StringVar(&p.settings.Repository, "repository", "", "the repository's `PATH` there, such as OWNER/NAME")
	flags.StringVar(&p.settings.APIURL, "api-url", "", "the `URL` of the host's API (default: the maker's own service)")
	flags.StringVar(&p.comment.Commit, "commit", "", "the full `ID` of the pull request's commit")
	flags.StringVar(&p.comment.EvidenceURL, "evidence-url", "", "the `URL` of the page that offers the evidence")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		p.settings.Token = os.Getenv(tokenVariable)
		switch {
		case p.comment.Commit != "" && !commitID.MatchString(p.comment.Commit):
			return cli.UsageErrorf("--commit must be a commit's full id")
		case p.comment.EvidenceURL != "" && !plainURL.MatchString(p.comment.EvidenceURL):
			return cli.UsageErrorf("--evidence-url must be a URL with no spaces or brackets")
		}
		return os.Unsetenv(tokenVariable) // No program that is started from here on gets it.
	}
}

func (p *pullRequest) thread() (server.Thread, error) {
	return server.NewThread(p.forge, p.settings, p.number, p.comment.Commit)
}

// saved is result.json, which passes from one command to the other. A fork can write anything in it,
// so it holds data to be shown, and no finished comment.
type saved struct {
	Number       int             `json:"number"`
	NoFix        bool            `json:"noFix"`
	ReportOnly   bool            `json:"reportOnly"`
	Verification json.RawMessage `json:"verification"`
}

const maxSavedBytes = 32 << 20

func (p *pullRequest) encode(result change.Result) ([]byte, error) {
	verification, err := protojson.Marshal(result.Verification)
	if err != nil {
		return nil, err
	}
	return json.MarshalIndent(saved{p.number, result.NoFix, p.comment.ReportOnly, verification}, "", "  ")
}

func (p *pullRequest) load(path string) (change.Result, error) {
	file, err := os.Open(path)
	if err != nil {
		return change.Result{}, err
	}
	defer file.Close()
	var content saved
	verification := &pb.Verification{}
	if err = json.NewDecoder(io.LimitReader(file, maxSavedBytes)).Decode(&content); err == nil {
		// The two jobs may run different versions.
		err = protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(content.Verification, verification)
	}
	if err != nil {
		// The cause would quote the file, into a log that takes commands.
		return change.Result{}, cli.ExitWith(cli.ExitUsage, fmt.Errorf("%s is not a result of \"patchlane pr verify\"", path))
	}
	p.number, p.comment.ReportOnly = content.Number, content.ReportOnly
	return change.Result{Verification: verification, NoFix: content.NoFix}, nil
}
