package api

import (
	"context"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/gen/go/patchlane/v1/patchlanev1connect"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
)

const heartbeatInterval = 10 * time.Second

// StreamTimeline sends past events and then live ones. It reads from the store at the reader's own
// pace, so a slow one holds up nothing.
func (s *Service) StreamTimeline(ctx context.Context, req *pb.StreamTimelineRequest, stream patchlanev1connect.PatchlaneServiceStreamTimelineServerStream) error {
	id, err := s.visible(ctx, req)
	if err != nil {
		return err
	}
	watcher := s.Store.Watch(id, req.GetAfterSequence())
	defer watcher.Close()
	for beatDue, quiet := true, false; ; {
		events, head, changed, err := watcher.Next(ctx)
		if err != nil {
			return err
		}
		if head.Sequence < req.GetAfterSequence() {
			return refusal.Invalid("BAD_CURSOR", "after_sequence is %d, but the timeline ends at %d", req.GetAfterSequence(), head.Sequence)
		}
		for _, event := range events {
			if err := stream.Send(&pb.StreamTimelineResponse{Message: &pb.StreamTimelineResponse_Event{Event: event}}); err != nil {
				return err
			}
		}
		if len(events) > 0 {
			quiet = false
			continue
		}
		// A sandbox on a machine that is down may never be confirmed gone, so it is not waited for long.
		if head.Settled() || (quiet && incident.Final(head.State)) {
			return nil
		}
		if beatDue {
			beat := &pb.StreamTimelineResponse_Heartbeat{Heartbeat: &pb.Heartbeat{LastSequence: head.Sequence}}
			if err := stream.Send(&pb.StreamTimelineResponse{Message: beat}); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
			beatDue = false
		case <-time.After(heartbeatInterval):
			beatDue, quiet = true, true
		}
	}
}

// ListEvents returns a page of the timeline.
func (s *Service) ListEvents(ctx context.Context, req *pb.ListEventsRequest) (*pb.ListEventsResponse, error) {
	id, err := s.visible(ctx, req)
	if err != nil {
		return nil, err
	}
	page, next, err := paginate(req, func(after int64, limit int) ([]*pb.Event, error) {
		return s.Store.Events(ctx, id, max(after, req.GetAfterSequence()), limit)
	}, (*pb.Event).GetSequence)
	return &pb.ListEventsResponse{Events: page, NextPageToken: next}, err
}
