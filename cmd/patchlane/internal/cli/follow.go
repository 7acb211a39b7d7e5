package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/patchlane/patchlane/client"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
)

// cancelTimeout bounds the wait for sandboxes to go after Ctrl-C.
const cancelTimeout = 20 * time.Second

func AddVerboseFlag(cmd *cobra.Command) {
	cmd.Flags().BoolP("verbose", "v", false, "show every sandbox, command and tool call, with its output")
}

// WantsDetail reports whether --verbose was given.
func WantsDetail(cmd *cobra.Command) bool {
	verbose, _ := cmd.Flags().GetBool("verbose")
	return verbose
}

// Follow shows an incident's timeline after a sequence number, until the incident has ended or
// waits for a person.
func Follow(cmd *cobra.Command, s *Session, on *screen.Screen, incident *pb.Incident, after int64) (*pb.Incident, error) {
	start := incident.CreateTime.AsTime()
	if after > 0 {
		start = incident.UpdateTime.AsTime()
	}
	on.Line()
	timeline := on.Timeline(start, WantsDetail(cmd))
	defer timeline.Close()
	return s.Wait(cmd.Context(), incident.Id, after, func(event *pb.Event) {
		if !s.aboutAChange || WantsDetail(cmd) || concernsTheChange(incident, event) {
			timeline.Add(event)
		}
	})
}

// concernsTheChange leaves out what only a server's users need, and what the result will say.
func concernsTheChange(incident *pb.Incident, event *pb.Event) bool {
	given := len(incident.GetFinding().GetCandidatePatch()) > 0
	switch event.Detail.(type) {
	case *pb.Event_StateChanged:
		// The states in which work goes on say who is asked for a patch.
		return !given && client.Working(&pb.Incident{State: event.GetStateChanged().GetTo()}) && event.Sequence > 1
	case *pb.Event_PatchProposed, *pb.Event_VerdictReached:
		return !given
	}
	return true
}

// RunChange is RunIncident for a command whose user has a change in mind, and no incident.
func RunChange(cmd *cobra.Command, s *Session, request *pb.TriggerIncidentRequest) (*pb.Incident, error) {
	s.aboutAChange = true
	return RunIncident(cmd, s, request)
}

// RunIncident raises an incident and shows it on stderr until it stops. Ctrl-C cancels it.
func RunIncident(cmd *cobra.Command, s *Session, request *pb.TriggerIncidentRequest) (*pb.Incident, error) {
	// Were this call interrupted, an incident might exist whose id we never learned.
	response, err := s.TriggerIncident(context.WithoutCancel(cmd.Context()), request)
	if err != nil {
		return nil, err
	}
	if s.aboutAChange {
		Stderr(cmd).Line(screen.Bold.Of(text.Line(response.Incident.GetFinding().GetTitle(), MaxTitle)))
	} else {
		Stderr(cmd).Intro(response.Incident)
	}
	return SeeThrough(cmd, s, response.Incident, 0)
}

// SeeThrough follows an incident that this command started, and cancels it on Ctrl-C.
func SeeThrough(cmd *cobra.Command, s *Session, incident *pb.Incident, after int64) (*pb.Incident, error) {
	err := OfferToExternalEngineer(cmd, s, incident)
	if err == nil {
		var stopped *pb.Incident
		if stopped, err = Follow(cmd, s, Stderr(cmd), incident, after); err == nil {
			return stopped, nil
		}
	}
	if cmd.Context().Err() == nil {
		return nil, err
	}
	if s.Local == nil {
		return nil, ExitWith(ExitInterrupted, fmt.Errorf("stopped watching; the incident goes on until \"patchlane cancel %s\"", incident.Id))
	}
	Stderr(cmd).Line(screen.Faint.Of("Cancelling, and removing the sandboxes."))
	return nil, ExitWith(ExitInterrupted, CancelAndWait(context.WithoutCancel(cmd.Context()), s, incident.Id))
}

// CancelAndWait returns once the incident's sandboxes are gone, with an error that says how it ended.
func CancelAndWait(ctx context.Context, s *Session, id string) error {
	ctx, cancel := context.WithTimeout(ctx, cancelTimeout)
	defer cancel()
	response, err := s.CancelIncident(ctx, &pb.CancelIncidentRequest{IncidentId: id, Comment: "Interrupted at the terminal."})
	if status.Code(err) == codes.FailedPrecondition {
		return errors.New("interrupted, after the incident had ended")
	}
	if err != nil {
		return err
	}
	for _, err := range s.Timeline(ctx, id, response.Incident.LastSequence) {
		if err != nil {
			return err
		}
	}
	return fmt.Errorf("cancelled incident %s", id)
}

// Conclude prints a stopped incident as the command's result, and exits as its state asks.
func Conclude(cmd *cobra.Command, incident *pb.Incident) error {
	if err := PrintResult(cmd, incident, func(out *screen.Screen) { out.Incident(incident) }); err != nil {
		return err
	}
	return ExitWith(IncidentStatus(incident), nil)
}
