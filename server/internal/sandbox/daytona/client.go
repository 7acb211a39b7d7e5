package daytona

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wait"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

const (
	attempts    = 5
	requestTime = 90 * time.Second
)

// client speaks the little of Daytona's API and toolbox that a sandbox takes.
type client struct {
	url, key string
	// pause is the first wait between two tries or two polls.
	pause time.Duration
}

// refusal is an answer other than 200.
type refusal struct {
	status  int
	message string
	wait    time.Duration
}

func (r *refusal) Error() string {
	return fmt.Sprintf("Daytona answered %d: %s", r.status, cmp.Or(r.message, http.StatusText(r.status)))
}

func statusOf(err error) int {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.status
	}
	return 0
}

// request is one call. A call that is not repeatable is sent again only after a 429, which
// promises that nothing was done.
type request struct {
	method, url string
	repeatable  bool
	timeout     time.Duration
	contentType string
	body        func() io.Reader
	read        func(io.Reader) error
}

// jsonRequest has no body if in is nil, and ignores the answer's if out is nil.
func jsonRequest(method, url string, in, out any) request {
	r := request{method: method, url: url, repeatable: method != http.MethodPost}
	if in != nil {
		encoded, _ := json.Marshal(in) // Plain values.
		r.contentType, r.body = "application/json", func() io.Reader { return bytes.NewReader(encoded) }
	}
	if out != nil {
		r.read = func(body io.Reader) error { return json.NewDecoder(io.LimitReader(body, 8<<20)).Decode(out) }
	}
	return r
}

func (c *client) api(ctx context.Context, method, path string, in, out any) error {
	return c.do(ctx, jsonRequest(method, c.url+path, in, out))
}

func (c *client) do(ctx context.Context, r request) error {
	for attempt := 1; ; attempt++ {
		answered, err := c.once(ctx, r)
		pause, status := c.pause<<attempt, statusOf(err)
		if refused, ok := errors.AsType[*refusal](err); ok {
			pause = max(pause, refused.wait)
		}
		again := status == http.StatusTooManyRequests || r.repeatable && (!answered || status >= 500)
		if !again || attempt == attempts || pause > time.Minute {
			return explain(err)
		}
		if !wait.For(ctx, pause) {
			return context.Cause(ctx)
		}
	}
}

func (c *client) once(ctx context.Context, r request) (answered bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(r.timeout, requestTime))
	defer cancel()
	var body io.Reader
	if r.body != nil {
		body = r.body()
	}
	sent, err := http.NewRequestWithContext(ctx, r.method, r.url, body)
	if err != nil {
		return true, err
	}
	sent.Header.Set("Authorization", "Bearer "+c.key)
	if r.contentType != "" {
		sent.Header.Set("Content-Type", r.contentType)
	}
	response, err := http.DefaultClient.Do(sent)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return true, c.refusal(response)
	}
	if r.read == nil {
		return true, nil
	}
	return true, r.read(response.Body)
}

func (c *client) refusal(response *http.Response) error {
	var said struct {
		Message any
		Errors  []string
	}
	// A proxy's answer may have no body.
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&said)
	message := strings.Join(said.Errors, "; ")
	if said.Message != nil {
		message = fmt.Sprint(said.Message)
	}
	refused := &refusal{status: response.StatusCode, message: text.Line(strings.ReplaceAll(message, c.key, "[key]"), 300)}
	// The header's name ends in the name of the limit that was hit.
	for name := range response.Header {
		if seconds, err := strconv.Atoi(response.Header.Get(name)); err == nil && strings.HasPrefix(name, "Retry-After") {
			refused.wait = max(refused.wait, time.Duration(seconds)*time.Second)
		}
	}
	return refused
}

// explain gives a remedy to the refusals that the account's owner must mend.
func explain(err error) error {
	switch status := statusOf(err); {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return &sandbox.Unavailable{Cause: err.Error(), Remedy: "Give a Daytona API key that may write and delete sandboxes, and write snapshots."}
	case status == http.StatusBadRequest && strings.Contains(strings.ToLower(err.Error()), "limit exceeded"):
		return &sandbox.Unavailable{Cause: err.Error(), Remedy: "Raise the account's quota, or lower workers or the sizes under sandbox.daytona."}
	}
	return err
}

// poll asks until settled says so or fails, more slowly as time goes on.
func (c *client) poll(ctx context.Context, what string, limit time.Duration, settled func(context.Context) (bool, error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("waited %s for Daytona to %s", limit, what))
	defer cancel()
	for pause := c.pause; ; pause = min(pause*3/2, 10*c.pause) {
		if done, err := settled(ctx); done || err != nil {
			return err
		}
		if !wait.For(ctx, pause) {
			return context.Cause(ctx)
		}
	}
}

// checkAddress refuses an address to which the key and the source would travel unencrypted.
func checkAddress(address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return fmt.Errorf("%q is not a URL", address)
	}
	local := parsed.Hostname() == "localhost" || strings.HasSuffix(parsed.Hostname(), ".localhost") || net.ParseIP(parsed.Hostname()).IsLoopback()
	if parsed.Scheme != "https" && (parsed.Scheme != "http" || !local) {
		return fmt.Errorf("the Daytona address %s must use https", address)
	}
	return nil
}
