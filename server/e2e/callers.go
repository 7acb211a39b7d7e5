package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/servertest"
)

const ServicePath = "/patchlane.v1.PatchlaneService/"

type httpAnswer struct {
	status int
	header http.Header
	Body   string
}

// webClient keeps a connection for each of many callers, as a client under load would.
var webClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

func CallHTTP(t testing.TB, method, url string, body []byte, headers ...string) httpAnswer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, bytes.NewReader(body))
	Succeed(t, err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := webClient.Do(request)
	Succeed(t, err)
	content, err := io.ReadAll(response.Body)
	Succeed(t, err, response.Body.Close())
	return httpAnswer{response.StatusCode, response.Header, string(content)}
}

func PostJSON(t testing.TB, s *servertest.Server, token, method, body string) string {
	t.Helper()
	return CallHTTP(t, http.MethodPost, s.URL+ServicePath+method, []byte(body), "Content-Type", "application/json", "Authorization", "Bearer "+token).Body
}

func RawGRPC(t testing.TB, s *servertest.Server) *grpc.ClientConn {
	conn, err := grpc.NewClient(strings.TrimPrefix(s.URL, "http://"), grpc.WithTransportCredentials(insecure.NewCredentials()))
	Succeed(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

// Agent is an external engineer that speaks MCP over plain HTTP.
type Agent struct {
	T          testing.TB
	url, token string
}

// ConnectAgent returns once the incident has a task for it.
func ConnectAgent(t testing.TB, s *servertest.Server, id string) Agent {
	t.Helper()
	handed, err := s.Admin.ConnectEngineer(t.Context(), &pb.ConnectEngineerRequest{IncidentId: id})
	Succeed(t, err)
	a := Agent{t, s.URL + handed.GetMcpPath(), handed.GetToken()}
	if task := a.Use("get_task", nil); !strings.Contains(task, "submit_") {
		t.Fatalf("the task is: %s", task)
	}
	return a
}

func (a Agent) Use(tool string, arguments map[string]any) string {
	a.T.Helper()
	request, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": map[string]any{"name": tool, "arguments": arguments}})
	answer := CallHTTP(a.T, http.MethodPost, a.url, request, "Content-Type", "application/json", "Authorization", "Bearer "+a.token)
	var reply struct {
		Result struct {
			Content []struct{ Text string }
			IsError bool
		}
	}
	if err != nil || json.Unmarshal([]byte(answer.Body), &reply) != nil || reply.Result.IsError || len(reply.Result.Content) == 0 {
		a.T.Errorf("%s answered %s (%v)", tool, answer.Body, err)
		return ""
	}
	return reply.Result.Content[0].Text
}
