// Package api serves the contract over Connect, gRPC and gRPC-Web. It owns who may call what, the
// limits on callers and the mapping of errors, and holds no business rule.
package api

import (
	"compress/gzip"
	"log/slog"
	"math"
	"net/http"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connectgzip"
	"connectrpc.com/connect/v2/connecthttp"
	"connectrpc.com/connect/v2/connectproto"
	"connectrpc.com/grpcreflect/v2"

	"github.com/patchlane/patchlane/gen/go/patchlane/v1/patchlanev1connect"
	"github.com/patchlane/patchlane/server/internal/auth"
	"github.com/patchlane/patchlane/server/internal/benchmark"
	"github.com/patchlane/patchlane/server/internal/evidence"
	"github.com/patchlane/patchlane/server/internal/pipeline"
	"github.com/patchlane/patchlane/server/internal/store"
)

// MaxRequestBytes bounds a request's message.
const MaxRequestBytes = 32 << 20

// Service implements the contract.
type Service struct {
	Store      *store.Store
	Pipeline   *pipeline.Pipeline
	Benchmarks *benchmark.Runner
	Signer     *evidence.Signer
	// Version and Secrets go into evidence: the one to be named, the others to be blanked.
	Version string
	Secrets []string
	// Tools returns the MCP handler of an incident's external engineer.
	Tools func(incidentID string) http.Handler
	// Peers carries a request for those tools to the node that runs the incident.
	Peers http.RoundTripper

	Auth   auth.Authenticator
	Limits Limits
	// Stopping is closed when streams should end, so that their clients go to another node.
	Stopping <-chan struct{}

	Logger *slog.Logger
	// Observers see every call, outermost first, after its error has been mapped.
	Observers []connect.ServerInterceptor

	quotas quotas
}

// Mount adds the contract, reflection, health and the external engineers' tools to mux.
func (s *Service) Mount(mux *http.ServeMux) {
	server := connect.NewServer(append(s.Observers, s.mapErrors, s.admit, validateRequests)...)
	patchlanev1connect.RegisterPatchlaneServiceHandler(server, s)
	s.registerHealth(server)
	grpcreflect.Register(server)

	connecthttp.Mount(mux, server,
		connecthttp.WithCodecs(connectproto.NewBinaryCodec(), strictJSON{connectproto.NewJSONCodec()}),
		connecthttp.WithReadMaxBytes(MaxRequestBytes),
		connecthttp.WithCompressors(connectgzip.New(connectgzip.WithLevel(gzip.BestSpeed))),
		connecthttp.WithCompressMinBytes(16<<10),
		connecthttp.WithConditionalOptions(func(spec connect.Spec) []connecthttp.Option {
			if spec.Procedure != patchlanev1connect.PatchlaneServiceGetEvidenceProcedure {
				return nil
			}
			return []connecthttp.Option{connecthttp.WithCompressMinBytes(math.MaxInt)} // A bundle is compressed already.
		}),
	)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	mux.HandleFunc("GET /readyz", s.serveReadiness)
	mux.HandleFunc(toolsPath+"{incident}", s.serveTools)
}
