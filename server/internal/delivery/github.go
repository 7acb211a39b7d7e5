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
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/patchlane/patchlane/internal/text"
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

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}
