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

// ready reports whether this node should be sent calls.
func (s *Service) ready(ctx context.Context) bool {
	select {
	case <-s.Stopping:
		return false
	default:
	}
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	return s.Store.Ping(ctx) == nil
}

func (s *Service) serveReadiness(w http.ResponseWriter, r *http.Request) {
	if !s.ready(r.Context()) {
		http.Error(w, "stopping, or the database does not answer", http.StatusServiceUnavailable)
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
			if s.ready(ctx) {
				status = health.HealthCheckResponse_SERVING
			}
			return stream.Send(&health.HealthCheckResponse{Status: status})
		},
	})
}
