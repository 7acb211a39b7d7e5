// Package servertest runs a real server for a test, and drives it through the SDK.
package servertest

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/patchlane/patchlane/client"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/sandbox/bwraptest"
)

// Server is a running server with its own data folder.
type Server struct {
	URL    string
	Config server.Config
	// SignIn returns a new sign-in link.
	SignIn func() (string, error)
	// Admin is a client whose caller is named "admin".
	Admin *client.Client

	t    testing.TB
	stop func()
}

// Config returns the defaults for a test: an empty data folder, the tests' shared snapshots, a free
// port, and none of the environment's settings.
func Config(t testing.TB) server.Config {
	t.Helper()
	cfg, err := server.LoadConfig("")
	if err != nil {
		t.Fatal(err)
	}
	cfg.DataDir, cfg.CacheDir, cfg.Database, cfg.Engineers = t.TempDir(), bwraptest.CacheDir(), "", server.EngineersConfig{}
	cfg.Listen, cfg.Drain, cfg.LogLevel = "127.0.0.1:0", 0, server.LogLevel(slog.LevelError)
	cfg.Sandbox.Backend = "bubblewrap"
	cfg.Examples = 0 // A test that is about them asks for them.
	return cfg
}

// Start runs a server until the test ends. configure may be nil.
func Start(t testing.TB, configure func(*server.Config)) *Server {
	t.Helper()
	s := &Server{Config: Config(t), t: t}
	if configure != nil {
		configure(&s.Config)
	}
	s.start()
	t.Cleanup(s.Stop)
	s.Admin = s.Client("admin", "admin")
	return s
}

// Attach drives a server that runs elsewhere, with that configuration.
func Attach(t testing.TB, url string, cfg server.Config) *Server {
	t.Helper()
	s := &Server{URL: url, Config: cfg, t: t}
	s.Admin = s.Client("admin", "admin")
	return s
}

func (s *Server) start() {
	s.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	ready, done := make(chan server.Ready, 1), make(chan error, 1)
	go func() { done <- server.Serve(ctx, s.Config, func(r server.Ready) { ready <- r }) }()
	s.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			s.t.Errorf("the server stopped with: %v", err)
		}
	})
	select {
	case r := <-ready:
		s.URL, s.SignIn = r.URL, r.SignIn
	case err := <-done:
		s.t.Fatalf("the server did not start: %v", err)
	}
}

// Stop shuts the server down.
func (s *Server) Stop() { s.stop() }

// Restart stops the server and starts it again on the same port and data.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	s.Config.Listen = filepath.Base(s.URL)
	s.start()
}

// Token makes a token. A name that another server on the same database has taken gets a suffix.
func (s *Server) Token(role, name string, targets ...string) string {
	s.t.Helper()
	secret, err := server.CreateToken(s.t.Context(), s.Config, name, role, targets)
	if err != nil {
		secret, err = server.CreateToken(s.t.Context(), s.Config, name+"-"+rand.Text(), role, targets)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	return secret
}

// Client returns a client with a new token.
func (s *Server) Client(role, name string, targets ...string) *client.Client {
	s.t.Helper()
	return Dial(s.t, s.URL, s.Token(role, name, targets...))
}

// Dial returns a client that closes with the test.
func Dial(t testing.TB, url, token string) *client.Client {
	t.Helper()
	c, err := client.New(url, client.Options{Token: token})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

// Trigger raises a finding as the admin, and returns the incident's id.
func (s *Server) Trigger(finding *pb.Finding, engineers ...string) string {
	s.t.Helper()
	response, err := s.Admin.TriggerIncident(s.t.Context(), &pb.TriggerIncidentRequest{
		Subject: &pb.TriggerIncidentRequest_Finding{Finding: finding}, Engineers: engineers,
	})
	if err != nil {
		s.t.Fatal(err)
	}
	return response.GetIncident().GetId()
}

// Get returns an incident as it is now.
func (s *Server) Get(id string) *pb.Incident {
	s.t.Helper()
	response, err := s.Admin.GetIncident(s.t.Context(), &pb.GetIncidentRequest{IncidentId: id})
	if err != nil {
		s.t.Fatal(err)
	}
	return response.GetIncident()
}

// Wait returns an incident once it has ended or waits for a person.
func (s *Server) Wait(id string) *pb.Incident {
	s.t.Helper()
	return s.Until(id, func(in *pb.Incident) bool {
		return incident.Final(in.GetState()) || in.GetState() == incident.AwaitingApproval || in.GetOutcome() != nil
	})
}

// Until returns an incident once reached holds of it, and fails the test if it ends first.
func (s *Server) Until(id string, reached func(*pb.Incident) bool) *pb.Incident {
	s.t.Helper()
	in := s.Get(id)
	if reached(in) {
		return in
	}
	for event, err := range s.Admin.Timeline(s.t.Context(), id, in.GetLastSequence()) {
		if err != nil {
			s.t.Fatal(err)
		}
		if event.GetSequence() > in.GetLastSequence() && event.GetCommandRan() == nil {
			if in = s.Get(id); reached(in) {
				return in
			}
		}
	}
	if in = s.Get(id); reached(in) {
		return in
	}
	s.t.Fatalf("the incident ended as %s: %s", in.GetState(), in.GetOutcome().GetReason())
	return nil
}

// Folder writes a txtar archive to a new folder.
func Folder(t testing.TB, archive string) string {
	t.Helper()
	files, err := txtar.FS(txtar.Parse([]byte(archive)))
	dir := t.TempDir()
	if err == nil {
		err = os.CopyFS(dir, files)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}
