package client

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

var errSilent = status.Error(codes.Unavailable, "the server sent no heartbeat")

// Timeline yields an incident's events after a sequence number, past and then live, with no gap or
// repeat. It ends when the incident has ended, or after yielding one error.
//
// Once the server has answered, a dropped or silent stream is reopened from the last event for as
// long as ctx lasts. A server that never answers is an error, as for any other call.
func (c *Client) Timeline(ctx context.Context, incidentID string, after int64) iter.Seq2[*pb.Event, error] {
	return func(yield func(*pb.Event, error) bool) {
		cursor, answered, failures := after, false, uint(0)
		for {
			err := c.readStream(ctx, incidentID, cursor, func(event *pb.Event) bool {
				answered, failures = true, 0
				if event.GetSequence() <= cursor {
					return true
				}
				cursor = event.Sequence
				return yield(event, nil)
			})
			if err == nil {
				return
			}
			failures++
			// A proxy that cuts a stream short shows as Internal, so that gets a few tries too.
			dropped := status.Code(err) == codes.Unavailable
			mayRetry := dropped && answered || (dropped || status.Code(err) == codes.Internal) && failures < maxTries
			if !mayRetry {
				yield(nil, err)
				return
			}
			select {
			case <-time.After(pause(ctx, min(failures, maxTries))):
			case <-ctx.Done():
				yield(nil, status.FromContextError(ctx.Err()).Err())
				return
			}
		}
	}
}

// readStream hands each message's event to receive, nil for a heartbeat, until the stream ends or
// receive returns false.
func (c *Client) readStream(ctx context.Context, incidentID string, after int64, receive func(*pb.Event) bool) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(c.silence, func() { cancel(errSilent) })
	defer watchdog.Stop()

	stream, err := c.StreamTimeline(ctx, &pb.StreamTimelineRequest{IncidentId: incidentID, AfterSequence: after})
	for err == nil {
		var message *pb.StreamTimelineResponse
		if message, err = stream.Recv(); err == nil {
			watchdog.Stop() // A slow reader is not a silent server.
			if !receive(message.GetEvent()) {
				return nil
			}
			watchdog.Reset(c.silence)
		}
	}
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case errors.Is(context.Cause(ctx), errSilent):
		return errSilent
	}
	return err
}

// Working reports whether the pipeline or an engineer is still at an incident. Otherwise it has ended
// or waits for a person.
func Working(incident *pb.Incident) bool {
	switch incident.GetState() {
	case pb.IncidentState_INCIDENT_STATE_AWAITING_REPRODUCER:
		return incident.GetOutcome() == nil
	case pb.IncidentState_INCIDENT_STATE_QUEUED, pb.IncidentState_INCIDENT_STATE_REPRODUCING,
		pb.IncidentState_INCIDENT_STATE_PATCHING, pb.IncidentState_INCIDENT_STATE_VERIFYING:
		return true
	}
	return false
}

// Incident returns an incident as it stands.
func (c *Client) Incident(ctx context.Context, incidentID string) (*pb.Incident, error) {
	response, err := c.GetIncident(ctx, &pb.GetIncidentRequest{IncidentId: incidentID})
	return response.GetIncident(), err
}

// Wait returns an incident once it has ended or waits for a person. If onEvent is not nil, it gets
// every event after the given sequence number, up to that point.
func (c *Client) Wait(ctx context.Context, incidentID string, after int64, onEvent func(*pb.Event)) (*pb.Incident, error) {
	incident, err := c.Incident(ctx, incidentID)
	if err != nil || !Working(incident) && incident.LastSequence <= after {
		return incident, err
	}
	for event, err := range c.Timeline(ctx, incidentID, after) {
		if err != nil {
			return nil, err
		}
		if onEvent != nil {
			onEvent(event)
		}
		if event.GetStateChanged() != nil && event.Sequence > incident.LastSequence {
			if incident, err = c.Incident(ctx, incidentID); err != nil {
				return nil, err
			}
		}
		if !Working(incident) && event.Sequence >= incident.LastSequence {
			return incident, nil
		}
	}
	return c.Incident(ctx, incidentID)
}
