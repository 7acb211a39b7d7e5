package api

import (
	"context"
	"net/http"
	"time"

	"connectrpc.com/connect/v2"
	health "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/patchlane/patchlane/gen/go/patchlane/v1/patchlanev1connect"
	"github.com/patchlane/patchlane/server/internal/refusal"
)

const (
	healthService = "/grpc.health.v1.Health/"
	readyTimeout  = 2 * time.Second
)

// unready says why this node should be sent no calls, or is empty. Anyone may ask, so details are for the log.
func (s *Service) unready(ctx context.Context) string {
	select {
	case <-s.Stopping:
		return "stopping"
	default:
	}
	if !s.Pipeline.Fit() {
		return "this node cannot make sandboxes; its log says why"
	}
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	if s.Store.Ping(ctx) != nil {
		return "the database does not answer"
	}
	return ""
}

func (s *Service) serveReadiness(w http.ResponseWriter, r *http.Request) {
	if cause := s.unready(r.Context()); cause != "" {
		http.Error(w, cause, http.StatusServiceUnavailable)
		return
	}
	_, _ = w.Write([]byte("ok\n"))
}

// registerHealth serves Check. The protocol lets Watch be unimplemented.
func (s *Service) registerHealth(server *connect.Server) {
	server.Register(connect.Method{
		Spec: connect.Spec{
			Procedure:        healthService + "Check",
			StreamType:       connect.StreamTypeUnary,
			IdempotencyLevel: connect.IdempotencyNoSideEffects,
			Schema:           health.File_grpc_health_v1_health_proto.Services().ByName("Health").Methods().ByName("Check"),
		},
		Handler: func(ctx context.Context, _ connect.Spec, stream connect.ServerStream) error {
			var request health.HealthCheckRequest
			if err := stream.Receive(&request); err != nil {
				return err
			}
			if name := request.GetService(); name != "" && name != patchlanev1connect.PatchlaneServiceName {
				return refusal.NotFound("UNKNOWN_SERVICE", "there is no such service")
			}
			status := health.HealthCheckResponse_NOT_SERVING
			if s.unready(ctx) == "" {
				status = health.HealthCheckResponse_SERVING
			}
			return stream.Send(&health.HealthCheckResponse{Status: status})
		},
	})
}
