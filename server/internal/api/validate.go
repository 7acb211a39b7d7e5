package api

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"buf.build/go/protovalidate"
	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connectproto"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/patchlane/patchlane/server/internal/refusal"
)

// validateRequests holds every request to the contract's rules. The JSON codec refuses unknown
// fields itself; the binary one keeps them, so they are looked for here.
func validateRequests(next connect.ServerFunc) connect.ServerFunc {
	return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
		if !strings.HasPrefix(spec.Procedure, "/patchlane.") {
			return next(ctx, spec, stream)
		}
		return next(ctx, spec, validatedStream{stream})
	}
}

type validatedStream struct{ connect.ServerStream }

func (v validatedStream) Receive(into any) error {
	if err := v.ServerStream.Receive(into); err != nil {
		return err
	}
	request := into.(proto.Message)
	if err := protorange.Range(request.ProtoReflect(), refuseUnknown); err != nil {
		return err
	}
	err := protovalidate.Validate(request, protovalidate.WithFailFast())
	if broken, ok := errors.AsType[*protovalidate.ValidationError](err); ok {
		detail, _ := connectproto.NewErrorDetail(broken.ToProto())
		return connect.NewError(connect.CodeInvalidArgument, broken.Violations[0].String()).WithDetail(detail)
	}
	return err
}

func refuseUnknown(values protopath.Values) error {
	message, ok := values.Index(-1).Value.Interface().(protoreflect.Message)
	if !ok || len(message.GetUnknown()) == 0 {
		return nil
	}
	number, _, _ := protowire.ConsumeTag(message.GetUnknown())
	problem := fmt.Sprintf("unknown field number %d", number)
	if field := message.Descriptor().Fields().ByNumber(number); field != nil {
		problem = fmt.Sprintf("field %s has the wrong type", field.Name())
	}
	return refusal.Invalid("UNKNOWN_FIELD", "%s in %s", problem, message.Descriptor().Name())
}
