package chat

import (
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/patchlane/patchlane/internal/text"
)

const maxReplyBytes = 16 << 20

// ShortestKey is the length below which a key is taken for a placeholder, such as self-hosted
// servers suggest. Replacing a word like "ollama" or "password" would garble source code.
const ShortestKey = 12

// Endpoint is where a model is served.
type Endpoint struct {
	Protocol Protocol
	URL      string
	Model    string
	// Key is empty for an endpoint that needs none.
	Key string
}

// Redact takes the key out of text.
func (e Endpoint) Redact(s string) string {
	if len(e.Key) < ShortestKey {
		return s
	}
	return strings.ReplaceAll(s, e.Key, "[key]")
}

// Do sends an SDK's request. It follows no redirect, which would carry the key and the source to a
// host that nobody chose. It reports every error as a *Refused, whatever shape the body has,
// and takes the key out of whatever comes back.
func (e Endpoint) Do(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	raw, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReplyBytes))
	if err != nil {
		return nil, err
	}
	body := e.Redact(string(raw))
	status := response.StatusCode
	if failure := failureIn(body); status < http.StatusMultipleChoices && failure.Exists() {
		status, body = statusOf(failure), failure.Raw
	}
	if status >= http.StatusMultipleChoices {
		if len(e.Key) > 4 {
			body = strings.ReplaceAll(body, e.Key, "[key]") // An error holds no source.
		}
		return nil, &Refused{Status: status, Header: response.Header, Body: text.Line(body, 600)}
	}
	response.Body = io.NopCloser(strings.NewReader(body))
	return response, nil
}

// failureIn finds an error in a body that came with 200. A gateway has often sent its status before
// its provider fails, and a failed response of the Responses protocol is a 200 too.
func failureIn(body string) gjson.Result {
	if failure := gjson.Get(body, "error"); failure.Get("message").Str != "" || failure.Str != "" {
		return failure
	}
	if choice := gjson.Get(body, "choices.0"); choice.Get("finish_reason").Str == "error" {
		return choice.Get("{error,finish_reason}")
	}
	return gjson.Result{}
}

// statusOf returns the status that an error would have had by itself.
func statusOf(failure gjson.Result) int {
	code := failure.Get("code")
	if !code.Exists() {
		code = failure.Get("error.code")
	}
	switch status := int(code.Int()); {
	case status >= http.StatusBadRequest && status < 600:
		return status
	case code.Str == "rate_limit_exceeded":
		return http.StatusTooManyRequests
	}
	return http.StatusBadGateway
}
