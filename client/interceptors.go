package client

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/retry"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/selector"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 2 * time.Second
	maxTries     = 5
)

var pause = retry.BackoffExponentialWithJitterBounded(firstPause, 0.2, longestPause)

// retrySafeCalls repeats a call only if the contract declares it idempotent. A decision is not: its
// repeat would be refused, which hides that the first one won.
func retrySafeCalls() grpc.UnaryClientInterceptor {
	methods := pb.File_patchlane_v1_service_proto.Services().ByName("PatchlaneService").Methods()
	return selector.UnaryClientInterceptor(
		retry.UnaryClientInterceptor(retry.WithMax(maxTries), retry.WithCodes(codes.Unavailable), retry.WithBackoff(pause)),
		selector.MatchFunc(func(_ context.Context, call interceptors.CallMeta) bool {
			options, _ := methods.ByName(protoreflect.Name(call.Method)).Options().(*descriptorpb.MethodOptions)
			return options.GetIdempotencyLevel() != descriptorpb.MethodOptions_IDEMPOTENCY_UNKNOWN
		}),
	)
}

// addRequestID makes a trigger safe to retry. It works on a copy, so that sending one request twice
// still raises two incidents.
func addRequestID(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	if trigger, ok := req.(*pb.TriggerIncidentRequest); ok && trigger != nil && trigger.RequestId == "" {
		trigger = proto.CloneOf(trigger)
		trigger.RequestId = uuid.NewString()
		req = trigger
	}
	return invoke(ctx, method, req, reply, conn, opts...)
}

// bearer sends a token with every call.
type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	if b == "" {
		return nil, nil
	}
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

// RequireTransportSecurity is false because New has already decided where plaintext may go.
func (bearer) RequireTransportSecurity() bool { return false }
