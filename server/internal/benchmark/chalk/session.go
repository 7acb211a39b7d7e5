package chalk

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
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/text"
)

const (
	defaultServer  = "https://api.chalk.ai"
	requestTimeout = 2 * time.Minute
	maxAnswerBytes = 64 << 20
)

type object = map[string]any

// session is an account that has signed in. Its calls are Connect's unary JSON.
type session struct {
	server string
	header http.Header
}

func (a Account) signIn(ctx context.Context) (*session, error) {
	if a.ClientID == "" || a.ClientSecret == "" {
		return nil, errors.New("CHALK_CLIENT_ID and CHALK_CLIENT_SECRET are not set where the benchmark runs")
	}
	s := &session{
		server: strings.TrimRight(cmp.Or(a.Server, defaultServer), "/"),
		header: http.Header{"Content-Type": {"application/json"}, "X-Chalk-Server": {"go-api"}},
	}
	if !strings.Contains(s.server, "://") {
		s.server = "https://" + s.server
	}
	var token struct {
		AccessToken        string            `json:"access_token"`
		PrimaryEnvironment string            `json:"primary_environment"`
		Environments       map[string]string `json:"environment_id_to_name"`
	}
	credentials := object{"client_id": a.ClientID, "client_secret": a.ClientSecret, "grant_type": "client_credentials"}
	if err := s.post(ctx, "/v1/oauth/token", credentials, &token); err != nil {
		// A validation error may quote the request.
		return nil, errors.New("signing in to Chalk: " + strings.ReplaceAll(err.Error(), a.ClientSecret, "[secret]"))
	}
	environment := cmp.Or(a.Environment, token.PrimaryEnvironment)
	for id, name := range token.Environments {
		if name == a.Environment && token.Environments[a.Environment] == "" {
			environment = id
		}
	}
	if environment == "" {
		return nil, errors.New("the Chalk account has no primary environment: set CHALK_ACTIVE_ENVIRONMENT")
	}
	s.header.Set("Authorization", "Bearer "+token.AccessToken)
	s.header.Set("X-Chalk-Env-Id", environment)
	s.header.Set("Connect-Protocol-Version", "1")
	return s, nil
}

func (s *session) call(ctx context.Context, service, method string, request object, answer any) error {
	if err := s.post(ctx, "/"+service+"/"+method, request, answer); err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}

func (s *session) post(ctx context.Context, path string, request object, answer any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	if body, _, err = send(ctx, http.MethodPost, s.server+path, s.header, body); err != nil {
		return err
	}
	return json.Unmarshal(body, answer)
}

// statusError is an answer other than 2xx.
type statusError struct {
	status int
	detail string
}

func (e *statusError) Error() string { return fmt.Sprintf("HTTP %d: %s", e.status, e.detail) }

// send makes one request. It follows no redirect, which could carry a secret elsewhere, and its
// errors leave out the URL, whose signature is a credential.
func send(ctx context.Context, method, address string, header http.Header, body []byte) ([]byte, http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, nil, errors.New("the address is not a URL")
	}
	if host, _ := netip.ParseAddr(request.URL.Hostname()); request.URL.Scheme != "https" && !host.IsLoopback() {
		return nil, nil, fmt.Errorf("%s is not reached over https", request.URL.Host)
	}
	if header != nil {
		request.Header = header
	}
	client := http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return nil, nil, cmp.Or(errors.Unwrap(err), err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswerBytes))
	if err != nil {
		return nil, nil, fmt.Errorf("reading the answer, of at most %d MiB: %w", maxAnswerBytes>>20, err)
	}
	if response.StatusCode/100 != 2 {
		return nil, nil, &statusError{response.StatusCode, detailOf(answer, header != nil && header.Get("X-Chalk-Server") != "")}
	}
	return answer, response.Header, nil
}

// detailOf keeps only the code of a storage service's error, since the rest repeats the signature.
func detailOf(answer []byte, fromChalk bool) string {
	if !fromChalk {
		return storageErrorCode(answer)
	}
	var refusal struct{ Code, Message string }
	if json.Unmarshal(answer, &refusal) == nil && refusal.Code != "" {
		return refusal.Code + ": " + refusal.Message
	}
	return text.Line(string(answer), 4000)
}

func withQuery(address, query string) string {
	if parsed, err := url.Parse(address); err == nil && parsed.RawQuery != "" {
		return address + "&" + query
	}
	return address + "?" + query
}
