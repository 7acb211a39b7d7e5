package auth

import (
	"context"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/store"
)

// Authenticator says whose Authorization header this is.
type Authenticator struct {
	Store *store.Store
	// Provider, if set, is asked about a bearer token that is not one of the store's.
	Provider *IdentityProvider
	// PublicDemo lets callers with no token read incidents that came from scenarios.
	PublicDemo bool
}

var errNoToken = refusal.Unauthenticated("NO_TOKEN", `send "Authorization: Bearer TOKEN"; "patchlane token create" makes a token`)

// Bearer returns the token in an Authorization header.
func Bearer(header string) (string, error) {
	scheme, token, _ := strings.Cut(header, " ")
	if token = strings.TrimSpace(token); !strings.EqualFold(scheme, "Bearer") || token == "" {
		return "", errNoToken
	}
	return token, nil
}

// Caller refuses a header that names nobody.
func (a Authenticator) Caller(ctx context.Context, header string) (*pb.Caller, error) {
	if header == "" && a.PublicDemo {
		return &pb.Caller{Name: "(visitor)", Role: visitor}, nil
	}
	secret, err := Bearer(header)
	if err != nil {
		return nil, err
	}
	if a.Provider != nil && !strings.HasPrefix(secret, store.TokenPrefix) {
		return a.Provider.Identify(ctx, secret)
	}
	token, err := a.Store.Token(ctx, secret)
	if err != nil {
		return nil, err
	}
	if token.Kind != store.TokenNamed && token.Kind != store.TokenSession {
		return nil, refusal.Forbidden("WRONG_KIND_OF_TOKEN", "this %s token cannot call the API", token.Kind)
	}
	return token.Caller, nil
}
