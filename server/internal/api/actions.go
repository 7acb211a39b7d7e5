package api

import (
	"context"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/delivery"
)

type decisionRequest interface {
	GetIncidentId() string
	GetPatchSha256() string
	GetTreeSha256() string
	GetReversalsSha256() string
	GetComment() string
}

// Approve accepts a patch, and answers its open questions.
func (s *Service) Approve(ctx context.Context, req *pb.ApproveRequest) (*pb.ApproveResponse, error) {
	in, err := s.decide(ctx, req, true, req.GetAccept(), req.GetDeferLaterTransactions())
	return &pb.ApproveResponse{Incident: in}, err
}

// Reject declines a patch.
func (s *Service) Reject(ctx context.Context, req *pb.RejectRequest) (*pb.RejectResponse, error) {
	in, err := s.decide(ctx, req, false, nil, false)
	return &pb.RejectResponse{Incident: in}, err
}

func (s *Service) decide(ctx context.Context, req decisionRequest, approved bool, accept []string, deferLater bool) (*pb.Incident, error) {
	id, err := s.visible(ctx, req)
	if err != nil {
		return nil, err
	}
	return s.Pipeline.Decide(ctx, id, &pb.Decision{
		Approved: approved, Caller: callerOf(ctx).GetName(), Comment: req.GetComment(),
		PatchSha256: req.GetPatchSha256(), TreeSha256: req.GetTreeSha256(), ReversalsSha256: req.GetReversalsSha256(),
	}, accept, deferLater)
}

// CancelIncident stops an incident.
func (s *Service) CancelIncident(ctx context.Context, req *pb.CancelIncidentRequest) (*pb.CancelIncidentResponse, error) {
	id, err := s.visible(ctx, req)
	if err != nil {
		return nil, err
	}
	in, err := s.Pipeline.Cancel(ctx, callerOf(ctx).GetName(), id, req.GetComment())
	return &pb.CancelIncidentResponse{Incident: in}, err
}

// RetryIncident runs an incident again.
func (s *Service) RetryIncident(ctx context.Context, req *pb.RetryIncidentRequest) (_ *pb.RetryIncidentResponse, err error) {
	if req.IncidentId, err = s.visible(ctx, req); err != nil {
		return nil, err
	}
	in, err := s.Pipeline.Retry(ctx, callerOf(ctx).GetName(), req)
	return &pb.RetryIncidentResponse{Incident: in}, err
}

// RetryDeliveries sends an incident's failed deliveries again.
func (s *Service) RetryDeliveries(ctx context.Context, req *pb.RetryDeliveriesRequest) (*pb.RetryDeliveriesResponse, error) {
	id, err := s.visible(ctx, req)
	if err != nil {
		return nil, err
	}
	in, err := delivery.Retry(ctx, s.Store, callerOf(ctx).GetName(), id)
	return &pb.RetryDeliveriesResponse{Incident: in}, err
}
