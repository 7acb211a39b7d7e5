// Package auth says who a caller is, by a token or an identity provider, and what their role allows.
package auth

import (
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
// Scope narrows which incidents a reporter or a visitor gets.
var roles = map[string][]pb.Role{
	"TriggerIncident":      {reporter},
	"Approve":              {approver},
	"Reject":               {approver},
	"CancelIncident":       {approver},
	"RetryIncident":        {approver},
	"CancelIncidents":      {approver},
	"RetryIncidents":       {approver},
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

// AllowMethod refuses a method of the API that the caller's role does not allow.
func AllowMethod(caller *pb.Caller, method string) error {
	return Allow(caller, method, roles[method]...)
}

// Allow refuses a caller who is no admin and has none of the allowed roles.
func Allow(caller *pb.Caller, action string, allowed ...pb.Role) error {
	switch role := caller.GetRole(); {
	case role == admin || slices.Contains(allowed, role):
		return nil
	case role == visitor:
		return errNoToken
	default:
		return refusal.Forbidden("WRONG_ROLE", "%s has the role %s, which does not allow %s", caller.GetName(), wording.Of(role), action)
	}
}

// Scope is the incidents that a caller may know of.
func Scope(caller *pb.Caller) store.Scope {
	scope := store.Scope{Targets: caller.GetTargets(), DemoOnly: caller.GetRole() == visitor}
	if caller.GetRole() == reporter {
		scope.Reporter = caller.GetName()
	}
	return scope
}
