package reproducer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language/example"
)

func (o *outside) requests() []*pb.HttpRequest {
	return []*pb.HttpRequest{o.bug.GetHttp().GetRequest(), o.bug.GetHttp().GetBenignRequest()}
}

// framingHeaders say how a request travels, and not what it asks.
var framingHeaders = []string{"Host", "Connection", "Content-Length", "Content-Type", "Transfer-Encoding"}

func ownHeaders(request *pb.HttpRequest) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(request.GetHeaders())), func(name string) bool {
		return slices.Contains(framingHeaders, http.CanonicalHeaderKey(name))
	})
}

func requestInputs(request *pb.HttpRequest) []example.Input {
	inputs := []example.Input{textInput("path", request.GetPath())}
	if request.GetBody() != "" {
		inputs = append(inputs, textInput("body", request.GetBody()))
	}
	for _, name := range ownHeaders(request) {
		inputs = append(inputs, textInput("header "+name, request.GetHeaders()[name]))
	}
	return inputs
}

func (o *outside) variedRequest(trial example.Trial) *pb.HttpRequest {
	given := o.requests()[slices.Index(testNames, trial.Test)]
	request := proto.CloneOf(given)
	request.Path, _ = varied(trial, "path", request.GetPath())
	request.Path = "/" + strings.TrimPrefix(escapeUnprintable(request.GetPath()), "/")
	request.Body, _ = varied(trial, "body", request.GetBody())
	for name, value := range request.GetHeaders() {
		request.Headers[name], _ = varied(trial, "header "+name, value)
		if http.CanonicalHeaderKey(name) == "Content-Length" && request.GetBody() != given.GetBody() {
			delete(request.Headers, name)
		}
	}
	return request
}

func escapeUnprintable(path string) string {
	var escaped strings.Builder
	for _, r := range path {
		if r <= ' ' || r > '~' {
			escaped.WriteString(url.PathEscape(string(r)))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// exchange starts the service once, and returns a call for each trial until the service ends.
func (o *outside) exchange(ctx context.Context, trials []example.Trial, deadline time.Time) (calls []example.Call, err error) {
	var requests []*pb.HttpRequest
	for _, trial := range trials {
		requests = append(requests, o.variedRequest(trial))
	}
	wait := time.Duration(trials[0].TimeoutMillis) * time.Millisecond
	result, err := o.send(ctx, requests, defaultServiceWait, wait, max(time.Until(deadline), time.Millisecond))
	if err != nil {
		return nil, err
	}
	if result.ExitCode == exitNeverListened || result.ExitCode == exitServiceEnded {
		return nil, errors.New("the service never listened")
	}
	answered := min(strings.Count(string(result.Stdout), "\n"), len(requests))
	for i, answer := range readAnswers(result.Stdout, requests)[:answered] {
		call := endOfRequest(answer, string(result.ServiceOutput))
		call.Text = requestText(requests[i])
		calls = append(calls, call)
	}
	return calls, nil
}

func requestText(request *pb.HttpRequest) string {
	words := []string{cmp.Or(request.GetMethod(), http.MethodGet), request.GetPath()}
	for _, name := range ownHeaders(request) {
		words = append(words, fmt.Sprintf("[%s: %s]", name, request.GetHeaders()[name]))
	}
	return strings.TrimSuffix(strings.Join(append(words, request.GetBody()), " "), " ")
}

// routineHeaders say nothing of an answer that its body does not.
var routineHeaders = []string{"Accept-Ranges", "Date", "Etag", "Keep-Alive", "Last-Modified", "Server", "X-Content-Type-Options"}

// endOfRequest takes a status of 500 for an error, since a service may give one on purpose.
func endOfRequest(a answer, serviceOutput string) example.Call {
	crash, crashed := crashOf(serviceOutput)
	switch {
	case a.late:
		return example.Call{Outcome: example.Hung}
	case a.status == 0 && crashed:
		return crash
	case a.status == 0:
		return example.Call{Outcome: example.Errored, Result: "no answer", Blocks: []int{0}}
	}
	words := []string{fmt.Sprint(a.status)}
	for _, name := range slices.Sorted(maps.Keys(a.header)) {
		if !slices.Contains(routineHeaders, name) && !slices.Contains(framingHeaders, name) {
			words = append(words, fmt.Sprintf("[%s: %s]", name, strings.Join(a.header[name], ", ")))
		}
	}
	call := example.Call{Outcome: example.Returned, Blocks: []int{min(a.status, statuses-1)}}
	if a.status >= http.StatusBadRequest {
		call.Outcome = example.Errored
	}
	call.Result = text.Line(strings.Join(append(words, text.Clip(a.body, longestOutput)), " "), longestOutput)
	return call
}
