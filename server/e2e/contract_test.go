package e2e

import (
	"encoding/binary"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	reflection "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/servertest"
)

func TestBadRequestsNameTheirCauseAndChangeNothing(t *testing.T) {
	t.Parallel()
	empty := t.TempDir()
	s := servertest.Start(t, withSpan(t, noWorkers, func(cfg *server.Config) { cfg.Targets["empty"] = server.TargetConfig{Path: empty} }))
	token := s.Token("admin", "root")
	const bug = `{"case_id":"ownership-check"}`
	for _, test := range []struct{ method, body, code, words string }{
		{"TriggerIncident", `{}`, "invalid_argument", "subject"},
		{"TriggerIncident", `{`, "invalid_argument", ""},
		{"TriggerIncident", `{"colour":"red"}`, "invalid_argument", "colour"},
		{"TriggerIncident", `{"request_id":7}`, "invalid_argument", "requestId"},
		{"TriggerIncident", `{"request_id":"é",` + "\n" + `"scenario":{"bugs":"all"}}`, "invalid_argument", "bugs"},
		{"TriggerIncident", `{"scenario":[]}`, "invalid_argument", "scenario"},
		{"TriggerIncident", `{"scenario":{"bugs":[]}}`, "invalid_argument", "scenario.bugs"},
		{"TriggerIncident", `{"scenario":{"bugs":[` + bug + `,` + bug + `]}}`, "invalid_argument", "different case"},
		{"TriggerIncident", `{"scenario":{"bugs":[{"case_id":"a"},{"case_id":"b"},{"case_id":"c"},{"case_id":"d"}]}}`, "invalid_argument", "scenario.bugs"},
		{"TriggerIncident", `{"scenario":{"bugs":[{"case_id":"../x"}]}}`, "invalid_argument", "case_id"},
		{"TriggerIncident", `{"scenario":{"bugs":[{"case_id":"nothing"}]}}`, "not_found", "nothing"},
		{"TriggerIncident", `{"scenario":{"bugs":[` + bug + `]},"engineers":["oracle"]}`, "invalid_argument", "oracle"},
		{"TriggerIncident", `{"finding":{"target":"/etc","title":"x"}}`, "invalid_argument", "finding.target"},
		{"TriggerIncident", `{"finding":{"target":"nothing","title":"x"}}`, "not_found", "nothing"},
		{"TriggerIncident", `{"finding":{"target":"empty","title":"x"}}`, "failed_precondition", ""},
		{"TriggerIncident", `{"finding":{"target":"span","title":"x","severity":9}}`, "invalid_argument", "severity"},
		{"TriggerIncident", `{"finding":{"target":"span","title":"x","candidate_patch":"aGVsbG8K"}}`, "invalid_argument", "candidate patch"},
		{"TriggerIncident", `{"request_id":"` + strings.Repeat("x", 33<<20) + `"}`, "resource_exhausted", ""},
		{"GetIncident", `{"incident_id":"12"}`, "invalid_argument", "incident_id"},
		{"GetIncident", `{"incident_id":"` + unknownID + `"}`, "not_found", unknownID},
		{"Approve", `{"incident_id":"` + unknownID + `"}`, "invalid_argument", "patch_sha256"},
		{"ListIncidents", `{"page_size":-1}`, "invalid_argument", "page_size"},
		{"ListIncidents", `{"page_token":"junk"}`, "invalid_argument", "page_token"},
	} {
		var got struct{ Code, Message string }
		Succeed(t, json.Unmarshal([]byte(PostJSON(t, s, token, test.method, test.body)), &got))
		if got.Code != test.code || !strings.Contains(got.Message, test.words) {
			t.Errorf("%s %.80s: got %.200v, want %s with %q", test.method, test.body, got, test.code, test.words)
		}
	}
	request := HeadlineRequest()
	request.GetScenario().ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, 99, protowire.VarintType), 1))
	_, err := s.Admin.TriggerIncident(t.Context(), request)
	wantRefusal(t, err, codes.InvalidArgument, "unknown field number 99 in Scenario")
	if got := PostJSON(t, s, token, "ListIncidents", "{}"); got != "{}" {
		t.Errorf("incidents were created: %s", got)
	}
}

// Each letter of "allowed" is a role that gets past the door: reporter, viewer, approver, and p for
// the public on a public demo. An admin always does, and nobody else.
func TestEveryRPCWithEveryRoleAndWithNone(t *testing.T) {
	t.Parallel()
	allowed := map[string]string{
		"CancelIncidents": "a", "RetryIncidents": "a", "DeleteIncident": "", "EraseCustomer": "", "StopBenchmark": "",
		"TriggerIncident": "r", "Approve": "a", "Reject": "a", "CancelIncident": "a", "RetryIncident": "a", "RetryDeliveries": "a",
		"ConnectEngineer": "ra", "StreamTimeline": "rvap", "GetIncident": "rvap", "ListIncidents": "rvap", "ListEvents": "rvap",
		"GetCaller": "rvap", "GetEvidence": "rva", "ListTargets": "va", "ListCases": "va", "CheckScenario": "va",
		"GetBenchmark": "va", "ListBenchmarks": "va", "RunBenchmark": "", "RedeemSignIn": "",
	}
	closed := servertest.Start(t, withSpan(t, noWorkers))
	public := servertest.Start(t, func(cfg *server.Config) { cfg.Workers, cfg.PublicDemo = 0, true })
	revoked := closed.Token("admin", "revoked")
	Succeed(t, server.RevokeToken(t.Context(), closed.Config, "revoked"))
	engineer, err := closed.Admin.ConnectEngineer(t.Context(), &pb.ConnectEngineerRequest{IncidentId: closed.Trigger(SpanFinding(""), "external")})
	Succeed(t, err)

	// An unknown field stops every call that gets in, so none has an effect.
	request := &emptypb.Empty{}
	request.ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, 99, protowire.VarintType), 1))
	methods := pb.File_patchlane_v1_service_proto.Services().Get(0).Methods()
	for _, caller := range []struct {
		letter, token string
		server        *servertest.Server
		refusal       codes.Code
	}{
		{"r", closed.Token("reporter", "r"), closed, codes.PermissionDenied},
		{"v", closed.Token("viewer", "v"), closed, codes.PermissionDenied},
		{"a", closed.Token("approver", "a"), closed, codes.PermissionDenied},
		{"", closed.Token("admin", "root"), closed, codes.InvalidArgument},
		{"engineer", engineer.GetToken(), closed, codes.PermissionDenied},
		{"revoked", revoked, closed, codes.Unauthenticated},
		{"made up", "plt_nothing", closed, codes.Unauthenticated},
		{"none", "", closed, codes.Unauthenticated},
		{"p", "", public, codes.Unauthenticated},
	} {
		ctx, conn := t.Context(), RawGRPC(t, caller.server)
		if caller.token != "" {
			ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+caller.token)
		}
		for i := range methods.Len() {
			method := string(methods.Get(i).Name())
			roles, listed := allowed[method]
			want := caller.refusal
			if strings.Contains(roles, caller.letter) || method == "RedeemSignIn" {
				want = codes.InvalidArgument
			}
			if err := conn.Invoke(ctx, ServicePath+method, request, &emptypb.Empty{}); !listed || status.Code(err) != want {
				t.Errorf("%s as %q: got %v, want %s", method, caller.letter, err, want)
			}
		}
	}
}

func TestCallersKnowOnlyOfTheirOwnIncidents(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withSpan(t, noWorkers, func(cfg *server.Config) { cfg.PublicDemo = true }))
	scanner := s.Client("reporter", "scanner", "span")
	own, err := scanner.TriggerIncident(t.Context(), FindingRequest("", SpanFinding("")))
	demo, demoErr := s.Admin.TriggerIncident(t.Context(), HeadlineRequest())
	Succeed(t, err, demoErr)
	ids := []string{own.GetIncident().GetId(), s.Trigger(SpanFinding("")), s.Trigger(&pb.Finding{Target: "other", Title: "x"}), demo.GetIncident().GetId()}
	for want, token := range map[string]string{"1111": s.Token("viewer", "all"), "0010": s.Token("admin", "narrow", "other"), "0001": "", "1000": "scanner"} {
		c := scanner
		if token != "scanner" {
			c = servertest.Dial(t, s.URL, token)
		}
		list, err := c.ListIncidents(t.Context(), &pb.ListIncidentsRequest{})
		Succeed(t, err)
		for i, id := range ids {
			listed := slices.ContainsFunc(list.GetIncidents(), func(in *pb.IncidentSummary) bool { return in.GetId() == id })
			_, getErr := c.GetIncident(t.Context(), &pb.GetIncidentRequest{IncidentId: id})
			_, eventsErr := c.ListEvents(t.Context(), &pb.ListEventsRequest{IncidentId: id})
			if may := want[i] == '1'; listed != may || (getErr == nil) != may || (eventsErr == nil) != may || (!may && status.Code(getErr) != codes.NotFound) {
				t.Errorf("%s, incident %d: listed %t, %v, %v", want, i, listed, getErr, eventsErr)
			}
		}
	}
	_, err = scanner.TriggerIncident(t.Context(), FindingRequest("", &pb.Finding{Target: "other", Title: "x"}))
	wantRefusal(t, err, codes.PermissionDenied, "other")
	_, err = scanner.TriggerIncident(t.Context(), HeadlineRequest())
	wantRefusal(t, err, codes.PermissionDenied, "demo-bank")
	_, err = scanner.GetEvidence(t.Context(), &pb.GetEvidenceRequest{IncidentId: ids[0], IncludeHeldOut: true})
	wantRefusal(t, err, codes.PermissionDenied, "include_held_out")
}

func TestOnePortSpeaksEveryProtocol(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, noWorkers)
	token, conn := s.Token("viewer", "watcher"), RawGRPC(t, s)
	if got := PostJSON(t, s, token, "GetCaller", "{}"); !strings.Contains(got, "ROLE_VIEWER") {
		t.Errorf("Connect: %s", got)
	}

	frames := CallHTTP(t, http.MethodPost, s.URL+ServicePath+"GetCaller", make([]byte, 5), "Content-Type", "application/grpc-web+proto", "Authorization", "Bearer "+token).Body
	var web pb.GetCallerResponse
	Succeed(t, proto.Unmarshal([]byte(frames[5:5+binary.BigEndian.Uint32([]byte(frames[1:5]))]), &web))
	if web.GetCaller().GetName() != "watcher" {
		t.Errorf("gRPC-Web: %v", &web)
	}

	if got, err := health.NewHealthClient(conn).Check(t.Context(), &health.HealthCheckRequest{}); got.GetStatus() != health.HealthCheckResponse_SERVING {
		t.Errorf("health: %v, %v", got, err)
	}
	stream, err := reflection.NewServerReflectionClient(conn).ServerReflectionInfo(metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token))
	Succeed(t, err)
	Succeed(t, stream.Send(&reflection.ServerReflectionRequest{
		MessageRequest: &reflection.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: "patchlane.v1.PatchlaneService"},
	}))
	if got, err := stream.Recv(); len(got.GetFileDescriptorResponse().GetFileDescriptorProto()) == 0 {
		t.Errorf("reflection: %v, %v", got, err)
	}
}

func TestTheSDKListsTargetsAndCases(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withSpan(t, noWorkers))
	var targets, cases []string
	for target, err := range s.Client("viewer", "narrow", "span").Targets(t.Context()) {
		Succeed(t, err)
		targets = append(targets, target.GetName())
	}
	for safeguard, err := range s.Admin.Cases(t.Context()) {
		Succeed(t, err)
		cases = append(cases, safeguard.GetId())
	}
	if !slices.Equal(targets, []string{"span"}) || !slices.Contains(cases, "ownership-check") {
		t.Errorf("got the targets %v and the cases %v", targets, cases)
	}
}

func TestPagesAreTiedToTheirFilters(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withSpan(t, noWorkers))
	var want []string
	for range 5 {
		want = slices.Insert(want, 0, s.Trigger(SpanFinding("")))
	}
	var got []string
	for summary, err := range s.Admin.Incidents(t.Context(), &pb.ListIncidentsRequest{PageSize: 2}) {
		Succeed(t, err)
		got = append(got, summary.GetId())
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	first, err := s.Admin.ListIncidents(t.Context(), &pb.ListIncidentsRequest{PageSize: 2})
	Succeed(t, err)
	_, err = s.Admin.ListIncidents(t.Context(), &pb.ListIncidentsRequest{PageToken: first.GetNextPageToken(), Target: "span"})
	wantRefusal(t, err, codes.InvalidArgument, "page_token")
}
