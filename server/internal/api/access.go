package api

import (
	"context"
	"net/http"
	"path"
	"strings"
	"time"

	"connectrpc.com/connect/v2"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/auth"
	"github.com/patchlane/patchlane/server/internal/refusal"
)

// recheckInterval is how long a stream can outlive the revocation of its token.
const recheckInterval = 5 * time.Second

type callerKey struct{}

// callerOf returns who made the call that ctx belongs to.
func callerOf(ctx context.Context) *pb.Caller {
	caller, _ := ctx.Value(callerKey{}).(*pb.Caller)
	return caller
}

// admit lets a call through once its caller is known, allowed and within their limits. It runs
// before the request is read.
func (s *Service) admit(next connect.ServerFunc) connect.ServerFunc {
	return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
		method := path.Base(spec.Procedure)
		if strings.HasPrefix(spec.Procedure, healthService) || method == "RedeemSignIn" {
			return next(ctx, spec, stream)
		}
		header := authorization(ctx)
		caller, err := s.Auth.Caller(ctx, header)
		if err != nil {
			return err
		}
		if err := auth.AllowMethod(caller, method); err != nil {
			return err
		}
		streaming := spec.StreamType != connect.StreamTypeUnary
		release, err := s.quotas.take(caller.GetName(), streaming, s.Limits)
		if err != nil {
			return err
		}
		defer release()
		ctx = context.WithValue(ctx, callerKey{}, caller)
		if !streaming {
			return next(ctx, spec, stream)
		}

		ctx, end := context.WithCancelCause(ctx)
		defer end(nil)
		go func() { end(s.guardStream(ctx, header)) }()
		if err = next(ctx, spec, stream); ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	}
}

// guardStream returns once a stream must end.
func (s *Service) guardStream(ctx context.Context, header string) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.Stopping:
			return refusal.Unavailable("STOPPING", "the server is stopping; connect again")
		case <-time.After(recheckInterval):
		}
		if _, err := s.Auth.Caller(ctx, header); refusal.Is(err, refusal.KindUnauthenticated) {
			return err
		}
	}
}

func authorization(ctx context.Context) string {
	info, _ := connect.CallInfoForServerContext(ctx)
	return info.RequestHeader().Get("Authorization")
}

// ForViewers serves a plain HTTP handler only to callers who may view.
func (s *Service) ForViewers(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := s.Auth.Caller(r.Context(), r.Header.Get("Authorization"))
		if err == nil {
			err = auth.Allow(caller, r.URL.Path, pb.Role_ROLE_VIEWER, pb.Role_ROLE_APPROVER)
		}
		if err != nil {
			s.writeError(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}
