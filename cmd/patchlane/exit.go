package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
)

// The exit statuses. A failure of Patchlane's own is inconclusive, never a rejection.
const (
	exitDone         = 0
	exitRejected     = 1
	exitUsage        = 2
	exitInconclusive = 3
	exitInterrupted  = 130
)

// exitError ends the program with a status. With no err, the command has already said why.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

func (e exitError) Unwrap() error { return e.err }

// exitWith ends the program with a status, and prints err unless it is nil.
func exitWith(status int, err error) error {
	if status == exitDone && err == nil {
		return nil
	}
	return exitError{status, err}
}

// usageErrorf reports bad usage or input.
func usageErrorf(format string, args ...any) error {
	return exitWith(exitUsage, fmt.Errorf(format, args...))
}

// report prints a command's error and returns its exit status.
func report(ctx context.Context, cmd *cobra.Command, err error) int {
	exit, explicit := errors.AsType[exitError](err)
	if !explicit && ctx.Err() != nil {
		return exitInterrupted
	}
	message, code := err.Error(), exitInconclusive
	if rpc, ok := errors.AsType[interface {
		error
		GRPCStatus() *status.Status
	}](err); ok {
		var explanation string
		explanation, code = explain(rpc.GRPCStatus())
		message = strings.Replace(message, rpc.Error(), explanation, 1)
	}
	switch {
	case explicit:
		code = exit.status
	case errors.Is(err, server.ErrBadInput), errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		code = exitUsage
	}
	if message != "" {
		stderr(cmd).Line(screen.Bad.Of("patchlane: "), screen.Plain.Of(message))
	}
	return code
}

// explained is a failed call in the words for a person, for when one error holds several.
type explained struct{ call error }

func (e explained) Unwrap() error { return e.call }

func (e explained) Error() string {
	message, _ := explain(status.Convert(e.call))
	return message
}

func explain(refusal *status.Status) (message string, exit int) {
	switch refusal.Code() {
	case codes.Unauthenticated:
		// The server's advice for a missing token is meant for people who write HTTP headers.
		if strings.Contains(refusal.Message(), "Authorization: Bearer") {
			return "this needs a token: set PATCHLANE_TOKEN to one from \"patchlane token create\", or pass --local", exitUsage
		}
		return refusal.Message() + "\nSet PATCHLANE_TOKEN to a token from \"patchlane token create\", or pass --local.", exitUsage
	case codes.InvalidArgument, codes.NotFound, codes.AlreadyExists, codes.PermissionDenied,
		codes.FailedPrecondition, codes.Aborted, codes.OutOfRange:
		return refusal.Message(), exitUsage
	case codes.Unavailable:
		cause := strings.NewReplacer(`connection error: desc = "`, "", "transport: ", "", "Error while dialing: ", "").Replace(refusal.Message())
		return "the server cannot be reached: " + strings.TrimSuffix(cause, `"`) +
			"\nStart one with \"patchlane serve\", set PATCHLANE_URL, or pass --local.", exitInconclusive
	}
	return refusal.Message(), exitInconclusive
}

// incidentStatus is the exit status for an incident that has stopped moving.
func incidentStatus(incident *pb.Incident) int {
	switch incident.GetState() {
	case pb.IncidentState_INCIDENT_STATE_AWAITING_APPROVAL, pb.IncidentState_INCIDENT_STATE_RESOLVED:
		return exitDone
	case pb.IncidentState_INCIDENT_STATE_UNFIXED, pb.IncidentState_INCIDENT_STATE_DECLINED:
		return exitRejected
	}
	switch incident.GetOutcome().GetCause() {
	case pb.Cause_CAUSE_TEST_MISSING, pb.Cause_CAUSE_BAD_INPUT:
		return exitUsage
	}
	return exitInconclusive
}
