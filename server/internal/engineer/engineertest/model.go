package engineertest

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// Request is what a scripted model was asked.
type Request struct {
	Header http.Header
	Body   string
	// Number counts the model's requests from 0, and Turn its replies in this conversation.
	Number, Turn int
	Tools        []string
	Results      []string
	// Thoughts counts the earlier replies whose reasoning came back.
	Thoughts int
}

// Answer is what a scripted model says. With a Status it is an error whose body is Text.
type Answer struct {
	Text    string
	Calls   []Call
	Status  int
	Header  http.Header
	Cut     bool
	Decline bool
	NoUsage bool
	// NoReasoning leaves out the signed reasoning that every other answer has.
	NoReasoning bool
	// Hang holds the request until its client leaves.
	Hang bool
}

// Call is a tool call, with its arguments as the model wrote them.
type Call struct{ Name, Arguments string }

// What every answer reports as its usage.
const (
	FreshTokens      = 500
	CachedTokens     = 400
	CacheWriteTokens = 100
	// OutputTokens includes reasoningTokens.
	OutputTokens    = 50
	reasoningTokens = 30
	inputTokens     = FreshTokens + CachedTokens + CacheWriteTokens
)

// Script decides a model's answers.
type Script func(Request) Answer

// Use answers with one tool call. The arguments are pairs of a name and a value.
func Use(tool string, arguments ...any) Answer {
	object := map[string]any{}
	for pair := range slices.Chunk(arguments, 2) {
		object[pair[0].(string)] = pair[1]
	}
	encoded, _ := json.Marshal(object)
	return Answer{Calls: []Call{{tool, string(encoded)}}}
}

// Steps gives each conversation these answers in turn, and then repeats the last.
func Steps(answers ...Answer) Script {
	return func(r Request) Answer { return answers[min(r.Turn, len(answers)-1)] }
}

// Model serves a script as URL/v1/responses, URL/v1/chat/completions and URL/v1/messages. Like the
// real services, it refuses a conversation that breaks the protocol, and fails the test.
type Model struct {
	URL      string
	mu       sync.Mutex
	requests []Request
}

// NewModel starts a scripted model on loopback.
func NewModel(t testing.TB, script Script) *Model {
	t.Helper()
	model := &Model{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		protocol, ok := protocols[r.URL.Path]
		if !ok || !json.Valid(body) {
			http.NotFound(w, r)
			return
		}
		sent := gjson.ParseBytes(body)
		request, err := protocol.read(sent)
		if errors.Is(err, errNeedsResponses) {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if err != nil {
			t.Errorf("the conversation breaks the protocol: %v\n%s", err, body)
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		request.Header, request.Body = r.Header, string(body)
		model.mu.Lock()
		request.Number = len(model.requests)
		model.requests = append(model.requests, request)
		model.mu.Unlock()

		answer := script(request)
		maps.Copy(w.Header(), answer.Header)
		switch {
		case answer.Hang:
			<-r.Context().Done()
		case answer.Status == http.StatusOK && json.Valid([]byte(answer.Text)):
			writeJSON(w, json.RawMessage(answer.Text))
		case answer.Status != 0:
			http.Error(w, answer.Text, answer.Status)
		default:
			protocol.write(w, sent, request.Number, answer)
		}
	}))
	t.Cleanup(server.Close)
	model.URL = server.URL
	return model
}

// Requests returns what the model has been asked so far.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Heard returns the bodies of all requests, joined.
func (m *Model) Heard() string {
	var all strings.Builder
	for _, request := range m.Requests() {
		all.WriteString(request.Body)
	}
	return all.String()
}
