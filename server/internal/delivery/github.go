package delivery

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/evidence"
)

var repositoryName = regexp.MustCompile(`^[A-Za-z0-9_-]+/[A-Za-z0-9._-]+$`)

// GitHub is a repository's place on github.com or a GitHub Enterprise Server.
type GitHub struct {
	// Repository is "owner/name".
	Repository string
	api        *url.URL
	token      string
}

// NewGitHub checks the settings. An empty api means github.com.
func NewGitHub(repository, api, token string) (*GitHub, error) {
	if !repositoryName.MatchString(repository) {
		return nil, errors.New("repository must be OWNER/NAME")
	}
	address, err := url.Parse(cmp.Or(api, "https://api.github.com"))
	if err != nil || address.Scheme != "https" && (address.Scheme != "http" || !isLoopback(address.Hostname())) {
		return nil, errors.New("api_url must start with https://, since it is sent a token")
	}
	return &GitHub{repository, address, token}, nil
}

// hosts reports whether a git remote is this very repository.
func (g *GitHub) hosts(remote string) bool {
	host, path := splitRemote(remote)
	return strings.EqualFold(host, strings.TrimPrefix(g.api.Hostname(), "api.")) &&
		strings.EqualFold(strings.TrimSuffix(strings.Trim(path, "/"), ".git"), g.Repository)
}

func (g *GitHub) call(ctx context.Context, method, path string, body, into any) error {
	var encoded []byte
	if body != nil {
		var err error
		if encoded, err = json.Marshal(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, g.api.JoinPath("repos", g.Repository).String()+path, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+g.token)
	request.Header.Set("Accept", "application/vnd.github+json")
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-GitHub-Api-Version", "2022-11-28")
	request.Header.Set("User-Agent", "Patchlane")
	response, err := httpClient.Do(request)
	if err != nil {
		return fmt.Errorf("GitHub cannot be reached: %w", withoutURL(err))
	}
	defer response.Body.Close()
	answer := json.NewDecoder(io.LimitReader(response.Body, 8<<20))
	if response.StatusCode/100 == 2 {
		return answer.Decode(into)
	}
	var refusal struct {
		Message string
		Errors  []struct{ Message string }
	}
	_ = answer.Decode(&refusal) // The status says enough when the body is not GitHub's.
	for _, cause := range refusal.Errors {
		refusal.Message += ": " + cause.Message
	}
	err = fmt.Errorf("GitHub answered %d: %s", response.StatusCode, text.Line(refusal.Message, 300))
	wait := retryAfter(response)
	if response.StatusCode >= 500 || response.StatusCode == http.StatusTooManyRequests || wait > 0 || strings.Contains(refusal.Message, "rate limit") {
		return laterError{err, wait}
	}
	return finalError{err}
}

func (g *GitHub) isPrivate(ctx context.Context) (bool, error) {
	var repository struct{ Private bool }
	err := g.call(ctx, http.MethodGet, "", nil, &repository)
	return repository.Private, err
}

// openPullRequest looks before it creates, since an earlier attempt may have succeeded unseen.
func (r *Repository) openPullRequest(ctx context.Context, in *pb.Incident, payload []byte) (receipt, error) {
	var result pushed
	if err := json.Unmarshal(payload, &result); err != nil {
		return receipt{}, finalError{err}
	}
	if err := r.checkVisibility(ctx); err != nil {
		return receipt{}, err
	}
	owner, _, _ := strings.Cut(r.GitHub.Repository, "/")
	type pull struct {
		URL string `json:"html_url"`
	}
	var pulls []pull
	query := url.Values{"head": {owner + ":" + result.Branch}, "state": {"all"}}
	err := r.GitHub.call(ctx, http.MethodGet, "/pulls?"+query.Encode(), nil, &pulls)
	if err == nil && len(pulls) == 0 {
		pulls = make([]pull, 1)
		err = r.GitHub.call(ctx, http.MethodPost, "/pulls", map[string]string{
			"title": evidence.Subject(in), "head": result.Branch, "base": result.Base, "body": pullRequestBody(in, result),
		}, &pulls[0])
	}
	if err != nil {
		return receipt{}, err
	}
	result.PullRequest = pulls[0].URL
	return receipt{"opened " + result.PullRequest, &result}, nil
}

// pullRequestBody is made of counts and hashes. A proof's own detail may quote a test's output.
func pullRequestBody(in *pb.Incident, result pushed) string {
	v := in.GetVerification()
	counts := func(c *pb.TestComparison) string {
		return fmt.Sprintf("%d passed before, %d after", c.GetBefore().GetPassed(), c.GetAfter().GetPassed())
	}
	table := evidence.ProofTable(v, func(proof *pb.Proof) string {
		if proof.Status != pb.ProofStatus_PROOF_STATUS_HELD {
			return ""
		}
		before, after := v.GetReplay().GetBefore(), v.GetReplay().GetAfter()
		return map[pb.ProofKind]string{
			pb.ProofKind_PROOF_KIND_SUITE:    counts(v.GetSuite()),
			pb.ProofKind_PROOF_KIND_HELD_OUT: counts(v.GetHeldOut()),
			pb.ProofKind_PROOF_KIND_REPLAY: fmt.Sprintf("%d of %d attacks succeeded before, %d after; %d of %d legitimate requests were refused",
				before.GetAttacksSucceeded(), before.GetAttacks(), after.GetAttacksSucceeded(), after.GetLegitimateRefused(), after.GetLegitimate()),
		}[proof.Kind]
	})
	body := fmt.Sprintf("**%s.** Approved in Patchlane by %s.\n\n", evidence.Verdict(v), evidence.Code(in.GetDecision().GetCaller()))
	if result.BaseMoved {
		body += "> " + movedNotice(in, evidence.Code(result.Base)) + "\n\n"
	}
	body += table + "\n"
	if tests := in.GetReproduction().GetTests(); len(tests) > 0 {
		body += "- Reproducer: " + evidence.Listed(tests) + "\n"
	}
	if flags := len(v.GetFlags()); flags > 0 {
		body += fmt.Sprintf("- Patchlane flagged %s for a closer look, in the incident\n", text.Count(flags, "place"))
	}
	return body + fmt.Sprintf("- Verified on %s\n- Patch SHA-256: `%s`\n- Incident: `%s`, which has the signed evidence\n",
		in.GetBase().GetCommit(), in.GetPatch().GetSha256(), in.GetId())
}
