package client

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// shaky is a server that fails as a test tells it to.
type shaky struct {
	pb.UnimplementedPatchlaneServiceServer
	mu         sync.Mutex
	failures   []codes.Code
	requestIDs []string
	calls      int
	stream     func(call int, after int64, stream grpc.ServerStreamingServer[pb.StreamTimelineResponse]) error
}

func (s *shaky) call() (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls++; s.calls <= len(s.failures) {
		return s.calls, status.Error(s.failures[s.calls-1], "as planned")
	}
	return s.calls, nil
}

func (s *shaky) TriggerIncident(_ context.Context, req *pb.TriggerIncidentRequest) (*pb.TriggerIncidentResponse, error) {
	s.requestIDs = append(s.requestIDs, req.RequestId)
	_, err := s.call()
	return &pb.TriggerIncidentResponse{}, err
}

func (s *shaky) Approve(context.Context, *pb.ApproveRequest) (*pb.ApproveResponse, error) {
	_, err := s.call()
	return &pb.ApproveResponse{}, err
}

func (s *shaky) GetCaller(ctx context.Context, _ *pb.GetCallerRequest) (*pb.GetCallerResponse, error) {
	return &pb.GetCallerResponse{Caller: &pb.Caller{Name: strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), "")}}, nil
}

func (s *shaky) GetIncident(ctx context.Context, _ *pb.GetIncidentRequest) (*pb.GetIncidentResponse, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func (s *shaky) GetEvidence(context.Context, *pb.GetEvidenceRequest) (*pb.GetEvidenceResponse, error) {
	return &pb.GetEvidenceResponse{Content: make([]byte, 9<<20)}, nil
}

func (s *shaky) ListIncidents(_ context.Context, req *pb.ListIncidentsRequest) (*pb.ListIncidentsResponse, error) {
	page, _ := strconv.Atoi(req.PageToken)
	_, err := s.call()
	response := &pb.ListIncidentsResponse{}
	if page != 1 { // An empty page is not the end.
		response.Incidents = []*pb.IncidentSummary{{Id: fmt.Sprint(req.Target, page)}}
	}
	if page < 3 {
		response.NextPageToken = strconv.Itoa(page + 1)
	}
	return response, err
}

func (s *shaky) StreamTimeline(req *pb.StreamTimelineRequest, stream grpc.ServerStreamingServer[pb.StreamTimelineResponse]) error {
	call, err := s.call()
	if err != nil {
		return err
	}
	return s.stream(call, req.AfterSequence, stream)
}

// serve runs s over TLS, and returns its URL and the file of its certificate.
func serve(t *testing.T, s *shaky) (url, caFile string) {
	rpc := grpc.NewServer()
	pb.RegisterPatchlaneServiceServer(rpc, s)
	web := httptest.NewUnstartedServer(rpc)
	web.EnableHTTP2 = true
	web.StartTLS()
	t.Cleanup(web.Close)
	caFile = filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return web.URL, caFile
}

func dial(t *testing.T, s *shaky, opts Options) *Client {
	url, caFile := serve(t, s)
	opts.CAFile = caFile
	c, err := New(url, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

func TestTriggerIsRetriedUnderOneRequestID(t *testing.T) {
	t.Parallel()
	s := &shaky{failures: []codes.Code{codes.Unavailable, codes.Unavailable}}
	c, request := dial(t, s, Options{}), &pb.TriggerIncidentRequest{}
	for range 2 {
		if _, err := c.TriggerIncident(t.Context(), request); err != nil {
			t.Fatal(err)
		}
	}
	if ids := s.requestIDs; len(ids) != 4 || ids[0] == "" || ids[0] != ids[1] || ids[0] != ids[2] || ids[3] == ids[0] {
		t.Errorf("want one id thrice and then a new one, got %q", ids)
	}
}

func TestOnlySafeCallsAreRetriedAndOnlyWhenUnavailable(t *testing.T) {
	t.Parallel()
	s := &shaky{failures: []codes.Code{codes.Unavailable, codes.ResourceExhausted}}
	c := dial(t, s, Options{})
	if _, err := c.Approve(t.Context(), &pb.ApproveRequest{}); status.Code(err) != codes.Unavailable {
		t.Errorf("Approve: %v", err)
	}
	if _, err := c.TriggerIncident(t.Context(), &pb.TriggerIncidentRequest{}); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("TriggerIncident: %v", err)
	}
}

func TestCallsCarryATokenAndADeadline(t *testing.T) {
	t.Parallel()
	caller, err := dial(t, &shaky{}, Options{Token: "secret\r\n"}).GetCaller(t.Context(), &pb.GetCallerRequest{})
	if caller.GetCaller().GetName() != "Bearer secret" {
		t.Errorf("the server saw %v, %v", caller, err)
	}
	if _, err := dial(t, &shaky{}, Options{Timeout: 50 * time.Millisecond}).Incident(t.Context(), "id"); status.Code(err) != codes.DeadlineExceeded {
		t.Errorf("a call that hangs: %v", err)
	}
}

func TestEvidenceMayPassGRPCsDefaultLimit(t *testing.T) {
	t.Parallel()
	if evidence, err := dial(t, &shaky{}, Options{}).GetEvidence(t.Context(), &pb.GetEvidenceRequest{}); len(evidence.GetContent()) != 9<<20 {
		t.Fatal(err)
	}
}

func TestAnUnknownAuthorityIsRefused(t *testing.T) {
	t.Parallel()
	url, _ := serve(t, &shaky{})
	c, err := New(url, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if _, err := c.Approve(t.Context(), &pb.ApproveRequest{}); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("got %v", err)
	}
}

func TestNewRefusesBadSettingsBeforeConnecting(t *testing.T) {
	t.Parallel()
	for _, bad := range []struct {
		url  string
		opts Options
		want string
	}{
		{"localhost:8080", Options{}, "must look like"},
		{"https://server.invalid/api", Options{}, "must look like"},
		{"http://server.invalid", Options{Token: "t"}, "unencrypted"},
		{"http://localhost", Options{Token: "two words"}, "space"},
		{"http://localhost", Options{CAFile: "ca.pem"}, "https://"},
		{"https://localhost", Options{CAFile: "client.go"}, "no PEM certificate"},
		{"https://localhost", Options{CertFile: "client.go"}, "client certificate"},
	} {
		if _, err := New(bad.url, bad.opts); err == nil || !strings.Contains(err.Error(), bad.want) {
			t.Errorf("%s %+v: got %v, want %q", bad.url, bad.opts, err, bad.want)
		}
	}
}

func TestPagesFollowTokensAndLeaveTheRequestAlone(t *testing.T) {
	t.Parallel()
	s := &shaky{}
	c, request := dial(t, s, Options{}), &pb.ListIncidentsRequest{Target: "shop"}
	var ids []string
	for incident, err := range c.Incidents(t.Context(), request) {
		if err != nil {
			t.Fatal(err)
		}
		ids = append(ids, incident.Id)
	}
	if !slices.Equal(ids, []string{"shop0", "shop2", "shop3"}) || request.PageToken != "" {
		t.Errorf("got %v, and the request is %v", ids, request)
	}
	for _, err := range c.Incidents(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		break
	}
	if s.calls != 5 {
		t.Errorf("stopping early took %d pages", s.calls-4)
	}
}

func TestTimelineResumesWithNoGapOrRepeat(t *testing.T) {
	t.Parallel()
	s := &shaky{stream: func(call int, after int64, stream grpc.ServerStreamingServer[pb.StreamTimelineResponse]) error {
		if call > 1 && call <= maxTries+1 {
			return status.Error(codes.Unavailable, "down for longer than a first call would wait")
		}
		_ = stream.Send(&pb.StreamTimelineResponse{Message: &pb.StreamTimelineResponse_Heartbeat{}})
		for sequence := after; sequence <= after+2; sequence++ { // It repeats the cursor's own event.
			_ = stream.Send(&pb.StreamTimelineResponse{Message: &pb.StreamTimelineResponse_Event{Event: &pb.Event{Sequence: sequence}}})
		}
		switch after {
		case 1:
			return status.Error(codes.Unavailable, "restarting")
		case 3:
			<-stream.Context().Done()
		}
		return nil
	}}
	c := dial(t, s, Options{})
	c.silence = time.Second
	var got []int64
	for event, err := range c.Timeline(t.Context(), "id", 1) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, event.Sequence)
	}
	if !slices.Equal(got, []int64{2, 3, 4, 5, 6, 7}) {
		t.Errorf("got %v", got)
	}
}

func TestTimelineGivesUp(t *testing.T) {
	t.Parallel()
	for code, tries := range map[codes.Code]int{codes.NotFound: 1, codes.Unauthenticated: 1, codes.Unavailable: maxTries} {
		s := &shaky{failures: slices.Repeat([]codes.Code{code}, 100)}
		var errs []error
		for _, err := range dial(t, s, Options{}).Timeline(t.Context(), "id", 0) {
			errs = append(errs, err)
		}
		if len(errs) != 1 || status.Code(errs[0]) != code || s.calls != tries {
			t.Errorf("%v: got %v after %d tries", code, errs, s.calls)
		}
	}
}
