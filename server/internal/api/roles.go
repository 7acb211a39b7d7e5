package api

import (
	"context"
	"fmt"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/store"
)

const (
	reporter = pb.Role_ROLE_REPORTER
	viewer   = pb.Role_ROLE_VIEWER
	approver = pb.Role_ROLE_APPROVER
	admin    = pb.Role_ROLE_ADMIN
	visitor  = pb.Role_ROLE_VISITOR
)

// roles says who may call each method besides an admin. One that is not listed is an admin's alone.
// scopeOf narrows which incidents a reporter or a visitor gets.
var roles = map[string][]pb.Role{
	"TriggerIncident":      {reporter},
	"Approve":              {approver},
	"Reject":               {approver},
	"CancelIncident":       {approver},
	"RetryIncident":        {approver},
	"RetryDeliveries":      {approver},
	"ConnectEngineer":      {approver, reporter},
	"StreamTimeline":       {approver, viewer, reporter, visitor},
	"GetIncident":          {approver, viewer, reporter, visitor},
	"ListIncidents":        {approver, viewer, reporter, visitor},
	"ListEvents":           {approver, viewer, reporter, visitor},
	"GetCaller":            {approver, viewer, reporter, visitor},
	"GetEvidence":          {approver, viewer, reporter},
	"ServerReflectionInfo": {approver, viewer, reporter},
	"ListTargets":          {approver, viewer},
	"ListCases":            {approver, viewer},
	"CheckScenario":        {approver, viewer},
	"GetBenchmark":         {approver, viewer},
	"ListBenchmarks":       {approver, viewer},
}

// ParseRole returns the role of that name, in any letter case, if an operator can give it to someone.
func ParseRole(name string) (pb.Role, error) {
	var choices []string
	for _, role := range []pb.Role{reporter, viewer, approver, admin} {
		if strings.EqualFold(name, wording.Of(role)) {
			return role, nil
		}
		choices = append(choices, wording.Of(role))
	}
	return 0, fmt.Errorf("the role %q is not one of %s and %s", name, strings.Join(choices[:len(choices)-1], ", "), choices[len(choices)-1])
}

func allow(caller *pb.Caller, action string, allowed ...pb.Role) error {
	switch role := caller.GetRole(); {
	case role == admin || slices.Contains(allowed, role):
		return nil
	case role == visitor:
		return errNoToken
	default:
		return refusal.Forbidden("WRONG_ROLE", "%s has the role %s, which does not allow %s", caller.GetName(), wording.Of(role), action)
	}
}

// allowTarget refuses a target that the caller's token is not good for.
func allowTarget(ctx context.Context, target string) error {
	if caller := callerOf(ctx); len(caller.GetTargets()) > 0 && !slices.Contains(caller.GetTargets(), target) {
		return refusal.Forbidden("WRONG_TARGET", "%s may not use the target %q", caller.GetName(), target)
	}
	return nil
}

func scopeOf(ctx context.Context) store.Scope {
	caller := callerOf(ctx)
	scope := store.Scope{Targets: caller.GetTargets(), DemoOnly: caller.GetRole() == visitor}
	if caller.GetRole() == reporter {
		scope.Reporter = caller.GetName()
	}
	return scope
}

// visible returns an incident's id in its stored form. It refuses an incident that the caller may
// not know of exactly as it does one that does not exist.
func (s *Service) visible(ctx context.Context, request interface{ GetIncidentId() string }) (string, error) {
	id := strings.ToLower(request.GetIncidentId())
	return id, s.Store.InScope(ctx, id, scopeOf(ctx))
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
