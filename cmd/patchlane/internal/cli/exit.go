package cli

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
	"github.com/patchlane/patchlane/internal/review"
	"github.com/patchlane/patchlane/server"
)

// The exit statuses. A failure of Patchlane's own is inconclusive, never a rejection.
const (
	ExitDone         = 0
	ExitRejected     = 1
	ExitUsage        = 2
	ExitInconclusive = 3
	ExitNeedsReview  = 4
	ExitInterrupted  = 130
)

// ExitError ends the program with a status. With no err, the command has already said why.
type ExitError struct {
	Status int
	err    error
}

func (e ExitError) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

func (e ExitError) Unwrap() error { return e.err }

// ExitWith ends the program with a status, and prints err unless it is nil.
func ExitWith(status int, err error) error {
	if status == ExitDone && err == nil {
		return nil
	}
	return ExitError{status, err}
}

// UsageErrorf reports bad usage or input.
func UsageErrorf(format string, args ...any) error {
	return ExitWith(ExitUsage, fmt.Errorf(format, args...))
}

// Report prints a command's error and returns its exit status.
func Report(ctx context.Context, cmd *cobra.Command, err error) int {
	exit, explicit := errors.AsType[ExitError](err)
	if !explicit && ctx.Err() != nil {
		return ExitInterrupted
	}
	message, code := err.Error(), ExitInconclusive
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
		code = exit.Status
	case errors.Is(err, server.ErrBadInput), errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		code = ExitUsage
	}
	if message != "" {
		Stderr(cmd).Line(screen.Bad.Of("patchlane: "), screen.Plain.Of(message))
	}
	return code
}

// Explained is a failed call in the words for a person, for when one error holds several.
type Explained struct{ Call error }

func (e Explained) Unwrap() error { return e.Call }

func (e Explained) Error() string {
	message, _ := explain(status.Convert(e.Call))
	return message
}

func explain(refusal *status.Status) (message string, exit int) {
	switch refusal.Code() {
	case codes.Unauthenticated:
		// The server's advice for a missing token is meant for people who write HTTP headers.
		if strings.Contains(refusal.Message(), "Authorization: Bearer") {
			return "this needs a token: set PATCHLANE_TOKEN to one from \"patchlane token create\", or pass --local", ExitUsage
		}
		return refusal.Message() + "\nSet PATCHLANE_TOKEN to a token from \"patchlane token create\", or pass --local.", ExitUsage
	case codes.InvalidArgument, codes.NotFound, codes.AlreadyExists, codes.PermissionDenied,
		codes.FailedPrecondition, codes.Aborted, codes.OutOfRange:
		return refusal.Message(), ExitUsage
	case codes.Unavailable:
		cause := strings.NewReplacer(`connection error: desc = "`, "", "transport: ", "", "Error while dialing: ", "").Replace(refusal.Message())
		return "the server cannot be reached: " + strings.TrimSuffix(cause, `"`) +
			"\nStart one with \"patchlane serve\", set PATCHLANE_URL, or pass --local.", ExitInconclusive
	}
	return refusal.Message(), ExitInconclusive
}

// VerdictStatus is the exit status for a verdict.
func VerdictStatus(verdict pb.Verdict) int {
	switch verdict {
	case pb.Verdict_VERDICT_VERIFIED:
		return ExitDone
	case pb.Verdict_VERDICT_REJECTED:
		return ExitRejected
	case pb.Verdict_VERDICT_NEEDS_REVIEW:
		return ExitNeedsReview
	}
	return ExitInconclusive
}

// IncidentStatus is the exit status for an incident that has stopped moving.
func IncidentStatus(incident *pb.Incident) int {
	switch incident.GetState() {
	case pb.IncidentState_INCIDENT_STATE_AWAITING_APPROVAL, pb.IncidentState_INCIDENT_STATE_RESOLVED:
		if !review.Cleared(incident) {
			return ExitNeedsReview
		}
		return ExitDone
	case pb.IncidentState_INCIDENT_STATE_UNFIXED, pb.IncidentState_INCIDENT_STATE_DECLINED:
		return ExitRejected
	}
	switch incident.GetOutcome().GetCause() {
	case pb.Cause_CAUSE_TEST_MISSING, pb.Cause_CAUSE_BAD_INPUT:
		return ExitUsage
	}
	return ExitInconclusive
}
