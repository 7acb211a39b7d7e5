package api

import (
	"cmp"
	"context"
	"errors"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/auth"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/retention"
	"github.com/patchlane/patchlane/server/internal/store"
)

// DeleteIncident deletes an incident that has ended.
func (s *Service) DeleteIncident(ctx context.Context, req *pb.DeleteIncidentRequest) (*pb.DeleteIncidentResponse, error) {
	id, err := s.visible(ctx, req)
	if err != nil {
		return nil, err
	}
	return &pb.DeleteIncidentResponse{}, retention.Delete(ctx, s.Store, callerOf(ctx).GetName(), id, req.GetForce())
}

// EraseCustomer takes a customer's data out of the incidents that the caller may know of.
func (s *Service) EraseCustomer(ctx context.Context, req *pb.EraseCustomerRequest) (*pb.EraseCustomerResponse, error) {
	return retention.Erase(ctx, s.Store, callerOf(ctx).GetName(), auth.Scope(callerOf(ctx)), req)
}

// CancelIncidents counts or cancels the incidents that a filter chooses.
func (s *Service) CancelIncidents(ctx context.Context, req *pb.CancelIncidentsRequest) (*pb.CancelIncidentsResponse, error) {
	usual := []pb.IncidentState{incident.Queued, incident.Reproducing, incident.AwaitingReproducer, incident.Patching, incident.Verifying}
	result, err := s.inBulk(ctx, req, usual, func(id string, states []pb.IncidentState) error {
		_, err := s.Pipeline.Cancel(ctx, callerOf(ctx).GetName(), id, req.GetComment(), states...)
		return err
	})
	return &pb.CancelIncidentsResponse{Result: result}, err
}

// RetryIncidents counts or retries the incidents that a filter chooses.
func (s *Service) RetryIncidents(ctx context.Context, req *pb.RetryIncidentsRequest) (*pb.RetryIncidentsResponse, error) {
	if err := s.Pipeline.CheckEngineers(req.GetEngineers()); err != nil {
		return nil, err
	}
	usual := []pb.IncidentState{incident.Unfixed, incident.Inconclusive, incident.Cancelled}
	result, err := s.inBulk(ctx, req, usual, func(id string, _ []pb.IncidentState) error {
		_, err := s.Pipeline.Retry(ctx, callerOf(ctx).GetName(), &pb.RetryIncidentRequest{
			IncidentId: id, Guidance: req.GetGuidance(), Engineers: req.GetEngineers(), LatestSource: req.GetLatestSource(),
		})
		return err
	})
	return &pb.RetryIncidentsResponse{Result: result}, err
}

type bulkRequest interface {
	pagedRequest
	GetFilter() *pb.IncidentFilter
	GetConfirm() bool
}

// inBulk counts what a request's filter chooses or, once that is confirmed, acts on one page of it.
// usual is the states of a filter that names none.
func (s *Service) inBulk(ctx context.Context, req bulkRequest, usual []pb.IncidentState, act func(id string, states []pb.IncidentState) error) (*pb.BulkResult, error) {
	filled := proto.CloneOf(req.GetFilter())
	if len(filled.GetStates()) == 0 {
		filled.States = usual
	}
	filled.RaisedBefore = cmp.Or(filled.GetRaisedBefore(), timestamppb.Now())
	filter := store.Filter{
		Scope: auth.Scope(callerOf(ctx)), States: filled.GetStates(), Target: filled.GetTarget(), Severity: filled.GetSeverity(),
		Search: filled.GetSearch(), RaisedBefore: filled.GetRaisedBefore().AsTime(),
	}
	if !req.GetConfirm() {
		result := &pb.BulkResult{Filter: filled}
		counts, err := s.Store.Counts(ctx, filter)
		for _, count := range counts {
			result.Matched += count
		}
		return result, err
	}
	page, next, err := paginate(req, func(after store.Position, limit int) ([]*pb.IncidentSummary, error) {
		return s.Store.List(ctx, filter, after, limit)
	}, store.PositionOf)
	result := &pb.BulkResult{NextPageToken: next}
	for _, summary := range page {
		err := act(summary.GetId(), filter.States)
		refused, isRefusal := errors.AsType[*refusal.Error](err)
		switch {
		case isRefusal:
			result.Refused, result.Refusal = result.GetRefused()+1, cmp.Or(result.GetRefusal(), refused.Message)
		case err != nil:
			return nil, err
		default:
			result.Changed++
		}
	}
	return result, err
}
