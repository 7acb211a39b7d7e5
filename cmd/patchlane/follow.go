package main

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

func addVerboseFlag(cmd *cobra.Command) {
	cmd.Flags().BoolP("verbose", "v", false, "show every sandbox, command and tool call, with its output")
}

// follow shows an incident's timeline after a sequence number, until the incident has ended or
// waits for a person.
func follow(cmd *cobra.Command, s *session, on *screen.Screen, incident *pb.Incident, after int64) (*pb.Incident, error) {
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

// runIncident raises an incident and shows it on stderr until it stops. Ctrl-C cancels it.
func runIncident(cmd *cobra.Command, s *session, request *pb.TriggerIncidentRequest) (*pb.Incident, error) {
	// Were this call interrupted, an incident might exist whose id we never learned.
	response, err := s.TriggerIncident(context.WithoutCancel(cmd.Context()), request)
	if err != nil {
		return nil, err
	}
	stderr(cmd).Intro(response.Incident)
	return seeThrough(cmd, s, response.Incident, 0)
}

// seeThrough follows an incident that this command started, and cancels it on Ctrl-C.
func seeThrough(cmd *cobra.Command, s *session, incident *pb.Incident, after int64) (*pb.Incident, error) {
	err := offerToExternalEngineer(cmd, s, incident)
	if err == nil {
		var stopped *pb.Incident
		if stopped, err = follow(cmd, s, stderr(cmd), incident, after); err == nil {
			return stopped, nil
		}
	}
	if cmd.Context().Err() == nil {
		return nil, err
	}
	if s.local == nil {
		return nil, exitWith(exitInterrupted, fmt.Errorf("stopped watching; the incident goes on until \"patchlane cancel %s\"", incident.Id))
	}
	stderr(cmd).Line(screen.Faint.Of("Cancelling, and removing the sandboxes."))
	return nil, exitWith(exitInterrupted, cancelAndWait(context.WithoutCancel(cmd.Context()), s, incident.Id))
}

func cancelAndWait(ctx context.Context, s *session, id string) error {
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

// conclude prints a stopped incident as the command's result, and exits as its state asks.
func conclude(cmd *cobra.Command, incident *pb.Incident) error {
	if err := printResult(cmd, incident, func(out *screen.Screen) { out.Incident(incident) }); err != nil {
		return err
	}
	return exitWith(incidentStatus(incident), nil)
}
