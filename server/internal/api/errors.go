package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"strings"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connectproto"
	"google.golang.org/genproto/googleapis/rpc/errdetails"

	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/store"
)

const errorDomain = "patchlane"

var codes = map[refusal.Kind]connect.Code{
	refusal.KindInvalid:         connect.CodeInvalidArgument,
	refusal.KindNotFound:        connect.CodeNotFound,
	refusal.KindPrecondition:    connect.CodeFailedPrecondition,
	refusal.KindStale:           connect.CodeAborted,
	refusal.KindDuplicate:       connect.CodeAlreadyExists,
	refusal.KindUnauthenticated: connect.CodeUnauthenticated,
	refusal.KindForbidden:       connect.CodePermissionDenied,
	refusal.KindExhausted:       connect.CodeResourceExhausted,
	refusal.KindUnavailable:     connect.CodeUnavailable,
}

// mapErrors is the one place where an error becomes a code.
func (s *Service) mapErrors(next connect.ServerFunc) connect.ServerFunc {
	return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) (err error) {
		defer func() {
			if panicked := recover(); panicked != nil {
				err = fmt.Errorf("panic: %v\n%s", panicked, debug.Stack())
			}
			if err != nil {
				err = s.public(ctx, spec.Procedure, err)
			}
		}()
		return next(ctx, spec, stream)
	}
}

// public returns what a caller may see of an error. The text of an unknown one goes only to the log.
func (s *Service) public(ctx context.Context, procedure string, err error) *connect.Error {
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return withReason(connect.NewError(codes[refused.Kind], strings.ToValidUTF8(refused.Message, "\uFFFD")), refused.Reason, refused.Metadata)
	}
	if coded, ok := errors.AsType[*connect.Error](err); ok {
		return withReason(coded, strings.ToUpper(coded.Code().String()), nil)
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return withReason(connect.NewError(connect.CodeDeadlineExceeded, "the deadline passed"), "DEADLINE_EXCEEDED", nil)
	case ctx.Err() != nil:
		return withReason(connect.NewError(connect.CodeCanceled, "the call was cancelled"), "CANCELED", nil)
	}
	s.Logger.ErrorContext(ctx, "call failed", "procedure", procedure, "error", err)
	if cause := store.Outage(err); cause != "" {
		return withReason(connect.NewError(connect.CodeUnavailable, cause), "DATABASE_UNAVAILABLE", nil)
	}
	return withReason(connect.NewError(connect.CodeInternal, "internal error; the server's log has the cause"), "INTERNAL", nil)
}

func withReason(err *connect.Error, reason string, metadata map[string]string) *connect.Error {
	detail, _ := connectproto.NewErrorDetail(&errdetails.ErrorInfo{Reason: reason, Domain: errorDomain, Metadata: metadata})
	return err.WithDetail(detail)
}

// writeError answers a plain HTTP request.
func (s *Service) writeError(w http.ResponseWriter, r *http.Request, err error) {
	public, status := s.public(r.Context(), r.URL.Path, err), http.StatusServiceUnavailable
	switch public.Code() {
	case connect.CodeUnauthenticated:
		status = http.StatusUnauthorized
	case connect.CodePermissionDenied:
		status = http.StatusForbidden
	case connect.CodeResourceExhausted:
		status = http.StatusTooManyRequests
	}
	http.Error(w, public.Message(), status)
}
