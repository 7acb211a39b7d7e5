package api

import (
	"context"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/delivery"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/store"
)

// RetryDeliveries sends an incident's failed deliveries again.
func (s *Service) RetryDeliveries(ctx context.Context, req *pb.RetryDeliveriesRequest) (*pb.RetryDeliveriesResponse, error) {
	id, err := s.visible(ctx, req)
	if err != nil {
		return nil, err
	}
	entry := store.AuditEntry{Caller: callerOf(ctx).GetName(), Action: "retry-deliveries", Subject: id}
	in, err := s.Pipeline.Act(ctx, entry, func(tx *store.Tx, c *incident.Change) error { return delivery.Retry(ctx, tx, c) })
	return &pb.RetryDeliveriesResponse{Incident: in}, err
}
