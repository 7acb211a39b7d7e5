package fraudlog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/refusal"
)

// transactionsPerFinding keeps a finding well inside the contract's bounds.
const transactionsPerFinding = 5000

// Trigger raises one finding. The request id is made from its content, so a repeat raises nothing.
type Trigger func(ctx context.Context, requestID string, finding *pb.Finding) error

// Raise reports alerts as findings. One that is refused does not stop the others.
func (d *Detection) Raise(ctx context.Context, alerts Alerts, trigger Trigger) error {
	var refusals error
	for _, alert := range alerts {
		refused, err := d.raise(ctx, alert, trigger)
		if err != nil {
			return errors.Join(err, refusals)
		}
		refusals = errors.Join(refusals, refused)
	}
	return refusals
}

// raise tells a refusal of this alert from a failure that any alert would meet.
func (d *Detection) raise(ctx context.Context, alert *Alert, trigger Trigger) (refused, err error) {
	for rest := alert.Transactions; len(rest) > 0; {
		finding := alert.Finding(d.options.Target)
		finding.Transactions = rest[:min(len(rest), transactionsPerFinding)]
		if n := d.overflows[alert.Rule.ID]; n > 0 {
			finding.DedupKey += fmt.Sprintf(":%d", n+1)
		}
		encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(finding)
		if err == nil {
			err = trigger(ctx, "detect-"+digestOf(string(encoded)), finding)
		}
		switch {
		case err == nil:
			rest = rest[len(finding.Transactions):]
		case refusal.ReasonOf(err) == incident.ReasonFull:
			d.overflows[alert.Rule.ID]++
		case concernsOneRequest(err):
			return fmt.Errorf("rule %s was refused: %w", alert.Rule.ID, err), nil
		default:
			return nil, err
		}
	}
	return nil, nil
}

// concernsOneRequest takes a refusal from this process or over gRPC. A full queue is one, since an
// alert that joins an incident still gets through.
func concernsOneRequest(err error) bool {
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return refused.Kind != refusal.KindUnavailable
	}
	return slices.Contains([]codes.Code{
		codes.InvalidArgument, codes.NotFound, codes.AlreadyExists, codes.FailedPrecondition, codes.PermissionDenied, codes.ResourceExhausted,
	}, status.Code(err))
}
