package e2e

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/servertest"
)

func newKey(t *testing.T) *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Succeed(t, err)
	return key
}

// selfSigned writes a certificate for loopback that is its own authority.
func selfSigned(t *testing.T) (certFile, keyFile string, pair tls.Certificate) {
	key := newKey(t)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	certFile, keyFile = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	Succeed(t, err, keyErr,
		os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600),
		os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	pair, err = tls.LoadX509KeyPair(certFile, keyFile)
	Succeed(t, err)
	return certFile, keyFile, pair
}

func TestTLSWithClientCertificates(t *testing.T) {
	t.Parallel()
	certFile, keyFile, serverPair := selfSigned(t)
	clientCA, _, trusted := selfSigned(t)
	_, _, stranger := selfSigned(t)
	s := servertest.Start(t, func(cfg *server.Config) {
		cfg.Workers, cfg.TLS = 0, server.TLSConfig{CertFile: certFile, KeyFile: keyFile, ClientCAFile: clientCA}
	})
	roots := x509.NewCertPool()
	roots.AddCert(serverPair.Leaf)
	for name, shown := range map[string][]tls.Certificate{"trusted": {trusted}, "stranger": {stranger}, "none": nil} {
		transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: shown}, ForceAttemptHTTP2: true}
		response, err := (&http.Client{Transport: transport}).Get(s.URL + "/healthz")
		if err == nil {
			response.Body.Close()
		}
		transport.CloseIdleConnections()
		if (err == nil && response.ProtoMajor == 2) != (name == "trusted") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestListeningBeyondLoopbackNeedsTLSOrAProxy(t *testing.T) {
	t.Parallel()
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		cfg := servertest.Config(t)
		cfg.Listen = address
		ctx, cancel := context.WithCancel(t.Context())
		err := server.Serve(ctx, cfg, func(server.Ready) { cancel() })
		if cancel(); !errors.Is(err, server.ErrBadInput) || !strings.Contains(err.Error(), "behind_proxy") {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestOIDCClaimsBecomeRoles(t *testing.T) {
	t.Parallel()
	key := newKey(t)
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.ES256}}, Algorithms: []string{oidc.ES256}}
	issuer := httptest.NewServer(provider)
	defer issuer.Close()
	provider.SetIssuer(issuer.URL)
	s := servertest.Start(t, func(cfg *server.Config) {
		cfg.Workers, cfg.OIDC = 0, server.OIDCConfig{Issuer: issuer.URL, Audience: "patchlane", Roles: []server.OIDCRole{
			{Claim: "groups", Value: "on-call", Role: "approver"}, {Claim: "team", Value: "risk", Role: "viewer"},
		}}
	})
	for _, test := range []struct {
		claim string
		value any
		key   *ecdsa.PrivateKey
		want  string
	}{
		{"groups", []string{"staff", "on-call"}, key, "oidc:reviewer@example.com ROLE_APPROVER"},
		{"groups", []string{"staff"}, key, "oidc:reviewer@example.com ROLE_VIEWER"},
		{"team", "sales", key, "PermissionDenied"},
		{"aud", "another-app", key, "Unauthenticated"},
		{"iss", "https://issuer.example", key, "Unauthenticated"},
		{"exp", 1, key, "Unauthenticated"},
		{"email_verified", false, key, "Unauthenticated"},
		{"team", "risk", newKey(t), "Unauthenticated"},
	} {
		claims := map[string]any{"iss": issuer.URL, "aud": "patchlane", "exp": time.Now().Add(time.Hour).Unix(), "email": "reviewer@example.com", "team": "risk"}
		claims[test.claim] = test.value
		encoded, err := json.Marshal(claims)
		Succeed(t, err)
		response, err := servertest.Dial(t, s.URL, oidctest.SignIDToken(test.key, "k", oidc.ES256, string(encoded))).GetCaller(t.Context(), &pb.GetCallerRequest{})
		got := status.Code(err).String()
		if err == nil {
			got = fmt.Sprint(response.GetCaller().GetName(), " ", response.GetCaller().GetRole())
		}
		if got != test.want {
			t.Errorf("%s=%v: got %s (%v), want %s", test.claim, test.value, got, err, test.want)
		}
	}
}

func TestASignInLinkWorksOnce(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, noWorkers)
	link, err := s.SignIn()
	Succeed(t, err)
	_, code, _ := strings.Cut(link, "#signin=")
	visitor := servertest.Dial(t, s.URL, code)
	_, err = visitor.GetCaller(t.Context(), &pb.GetCallerRequest{})
	wantRefusal(t, err, codes.PermissionDenied, "sign-in")
	_, err = s.Admin.RedeemSignIn(t.Context(), &pb.RedeemSignInRequest{})
	wantRefusal(t, err, codes.PermissionDenied, "sign-in")
	session, err := visitor.RedeemSignIn(t.Context(), &pb.RedeemSignInRequest{})
	Succeed(t, err)
	_, err = servertest.Dial(t, s.URL, session.GetToken()).ListIncidents(t.Context(), &pb.ListIncidentsRequest{})
	Succeed(t, err)
	_, err = visitor.RedeemSignIn(t.Context(), &pb.RedeemSignInRequest{})
	wantRefusal(t, err, codes.Unauthenticated, "")

	s.Stop()
	files, err := filepath.Glob(filepath.Join(s.Config.DataDir, "*"))
	Succeed(t, err)
	for _, file := range files {
		content, err := os.ReadFile(file)
		info, statErr := os.Stat(file)
		if Succeed(t, err, statErr); strings.Contains(string(content), session.GetToken()) || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s holds a token or is open to others", file)
		}
	}
}

func TestLimitsRefuseQuickly(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, withSpan(t, noWorkers, func(cfg *server.Config) {
		cfg.Limits = server.LimitsConfig{Queued: 1, CallsPerSecond: 4, Streams: 1}
	}))
	id := s.Trigger(SpanFinding(""))
	_, err := s.Admin.TriggerIncident(t.Context(), FindingRequest("", SpanFinding("")))
	wantRefusal(t, err, codes.ResourceExhausted, "queue")

	watcher := s.Client("viewer", "watcher")
	var streams []pb.PatchlaneService_StreamTimelineClient
	for _, want := range []codes.Code{codes.OK, codes.ResourceExhausted} {
		stream, err := watcher.StreamTimeline(t.Context(), &pb.StreamTimelineRequest{IncidentId: id})
		Succeed(t, err)
		_, err = stream.Recv()
		wantRefusal(t, err, want, "streams")
		streams = append(streams, stream)
	}

	for calls := 0; status.Code(err) != codes.ResourceExhausted || !strings.Contains(err.Error(), "calls a second"); calls++ {
		if _, err = watcher.GetCaller(t.Context(), &pb.GetCallerRequest{}); calls > 1000 {
			t.Fatal("no call was refused")
		}
	}
	s.Get(id) // Another caller has a limit of its own.

	Succeed(t, server.RevokeToken(t.Context(), s.Config, "watcher"))
	for err = nil; err == nil; {
		_, err = streams[0].Recv()
	}
	wantRefusal(t, err, codes.Unauthenticated, "revoked")
}

func TestWhatABrowserAndAMonitorSee(t *testing.T) {
	t.Parallel()
	spans := make(chan string, 100)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		spans <- string(body)
	}))
	defer collector.Close()
	s := servertest.Start(t, withSpan(t, noWorkers, func(cfg *server.Config) {
		cfg.AllowedOrigins, cfg.TracesURL = []string{"https://console.example"}, collector.URL+"/v1/traces"
	}))
	s.Trigger(SpanFinding(""))
	for path, want := range map[string]int{"/healthz": 200, "/readyz": 200, "/incidents/1": 200, "/assets/none.js": 404, "/metrics": 401, "/mcp/" + unknownID: 401} {
		if got := CallHTTP(t, http.MethodGet, s.URL+path, nil); got.status != want {
			t.Errorf("%s: %d", path, got.status)
		}
	}
	if policy := CallHTTP(t, http.MethodGet, s.URL, nil).header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'self'") {
		t.Errorf("the page's policy is %q", policy)
	}
	for origin, want := range map[string]bool{"https://console.example": true, "https://other.example": false} {
		got := CallHTTP(t, http.MethodOptions, s.URL+ServicePath+"Approve", nil,
			"Origin", origin, "Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization,content-type")
		if (got.header.Get("Access-Control-Allow-Origin") != "") != want {
			t.Errorf("%s: %v", origin, got.header)
		}
	}
	metrics := CallHTTP(t, http.MethodGet, s.URL+"/metrics", nil, "Authorization", "Bearer "+s.Token("viewer", "prometheus")).Body
	for _, want := range []string{`patchlane_incidents{state="QUEUED"} 1`, `patchlane_call_seconds_count{code="ok",method="TriggerIncident"} 1`} {
		if !strings.Contains(metrics, want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
	if s.Stop(); len(spans) == 0 || !strings.Contains(<-spans, "TriggerIncident") {
		t.Error("no trace of the call arrived")
	}
}
