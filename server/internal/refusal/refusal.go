// Package refusal is the error for a request that was understood and turned down. Its message is
// meant for the caller; the text of any other error is not.
package refusal

import (
	"errors"
	"fmt"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/status"
)

// Kind is what the caller can do about a refusal.
type Kind int

// The kinds of refusal.
const (
	KindInvalid Kind = iota + 1
	KindNotFound
	KindPrecondition
	KindStale
	KindDuplicate
	KindUnauthenticated
	KindForbidden
	KindExhausted
	KindUnavailable
)

// Error is a refusal.
type Error struct {
	Kind Kind
	// Reason is a stable UPPER_SNAKE name that programs can match.
	Reason  string
	Message string
	// Metadata holds what a program needs of the message, such as an id.
	Metadata map[string]string
}

func (e *Error) Error() string { return e.Message }

// Is reports whether err is a refusal of the given kind.
func Is(err error, kind Kind) bool {
	refused, ok := errors.AsType[*Error](err)
	return ok && refused.Kind == kind
}

// ReasonOf returns a refusal's reason, whether it was made in this process or came over gRPC.
func ReasonOf(err error) string {
	if refused, ok := errors.AsType[*Error](err); ok {
		return refused.Reason
	}
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			return info.GetReason()
		}
	}
	return ""
}

// Invalid refuses a request that is wrong whatever the state of the system.
func Invalid(reason, format string, args ...any) error {
	return &Error{Kind: KindInvalid, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// NotFound refuses a request that names something unknown.
func NotFound(reason, format string, args ...any) error {
	return &Error{Kind: KindNotFound, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Precondition refuses a request that the present state does not allow.
func Precondition(reason, format string, args ...any) error {
	return &Error{Kind: KindPrecondition, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Stale refuses a request that was made on an outdated view.
func Stale(reason, format string, args ...any) error {
	return &Error{Kind: KindStale, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Duplicate refuses a name or id that is taken.
func Duplicate(reason, format string, args ...any) error {
	return &Error{Kind: KindDuplicate, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Unauthenticated refuses a caller who is not known.
func Unauthenticated(reason, format string, args ...any) error {
	return &Error{Kind: KindUnauthenticated, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Forbidden refuses a known caller.
func Forbidden(reason, format string, args ...any) error {
	return &Error{Kind: KindForbidden, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Exhausted refuses a request that passes a limit.
func Exhausted(reason, format string, args ...any) error {
	return &Error{Kind: KindExhausted, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Unavailable refuses a request that may work if it is sent again.
func Unavailable(reason, format string, args ...any) error {
	return &Error{Kind: KindUnavailable, Reason: reason, Message: fmt.Sprintf(format, args...)}
}
