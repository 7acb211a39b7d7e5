package api

import (
	"context"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/auth"
	"github.com/patchlane/patchlane/server/internal/refusal"
)

const reporter, approver = pb.Role_ROLE_REPORTER, pb.Role_ROLE_APPROVER

// allowTarget refuses a target that the caller's token is not good for.
func allowTarget(ctx context.Context, target string) error {
	if caller := callerOf(ctx); len(caller.GetTargets()) > 0 && !slices.Contains(caller.GetTargets(), target) {
		return refusal.Forbidden("WRONG_TARGET", "%s may not use the target %q", caller.GetName(), target)
	}
	return nil
}

// visible returns an incident's id in its stored form. It refuses an incident that the caller may
// not know of exactly as it does one that does not exist.
func (s *Service) visible(ctx context.Context, request interface{ GetIncidentId() string }) (string, error) {
	id := strings.ToLower(request.GetIncidentId())
	return id, s.Store.InScope(ctx, id, auth.Scope(callerOf(ctx)))
}

// allowEngineers holds a reporter to the engineers that the operator chose for a target, if any, since
// another may send its source elsewhere.
func (s *Service) allowEngineers(ctx context.Context, target string, names ...string) error {
	chosen := s.Pipeline.Targets[target].Engineers
	for _, name := range names {
		if callerOf(ctx).GetRole() == reporter && len(chosen) > 0 && !slices.Contains(chosen, name) {
			return refusal.Forbidden("WRONG_ENGINEER", "the engineers of the target %q are %s, and a reporter cannot choose %q", target, strings.Join(chosen, ", "), name)
		}
	}
	return nil
}
