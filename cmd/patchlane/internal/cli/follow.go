package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// cancelTimeout bounds the wait for sandboxes to go after Ctrl-C.
const cancelTimeout = 20 * time.Second

func AddVerboseFlag(cmd *cobra.Command) {
	cmd.Flags().BoolP("verbose", "v", false, "show every sandbox, command and tool call, with its output")
}

// Follow shows an incident's timeline after a sequence number, until the incident has ended or
// waits for a person.
func Follow(cmd *cobra.Command, s *Session, on *screen.Screen, incident *pb.Incident, after int64) (*pb.Incident, error) {
	start := incident.CreateTime.AsTime()
	if after > 0 {
		start = incident.UpdateTime.AsTime()
	}
	verbose, _ := cmd.Flags().GetBool("verbose")
	on.Line()
	timeline := on.Timeline(start, verbose)
	defer timeline.Close()
	return s.Wait(cmd.Context(), incident.Id, after, timeline.Add)
}

// RunIncident raises an incident and shows it on stderr until it stops. Ctrl-C cancels it.
func RunIncident(cmd *cobra.Command, s *Session, request *pb.TriggerIncidentRequest) (*pb.Incident, error) {
	// Were this call interrupted, an incident might exist whose id we never learned.
	response, err := s.TriggerIncident(context.WithoutCancel(cmd.Context()), request)
	if err != nil {
		return nil, err
	}
	Stderr(cmd).Intro(response.Incident)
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
	return nil, ExitWith(ExitInterrupted, cancelAndWait(context.WithoutCancel(cmd.Context()), s, incident.Id))
}

func cancelAndWait(ctx context.Context, s *Session, id string) error {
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
