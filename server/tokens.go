package server

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/api"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/store"
)

// tokenName has no colon, which marks the local operator and people signed in through OIDC.
var tokenName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@+-]*$`)

// TokenInfo describes a token, without its secret.
type TokenInfo struct {
	Name    string    `json:"name"`
	Role    string    `json:"role"`
	Targets []string  `json:"targets,omitempty"`
	Created time.Time `json:"created"`
	Revoked bool      `json:"revoked"`
}

// CreateToken returns a new secret. With no targets it is good for all of them.
func CreateToken(ctx context.Context, cfg Config, name, roleName string, targets []string) (secret string, err error) {
	role, err := api.ParseRole(roleName)
	if err != nil {
		return "", badInput(err)
	}
	if len(name) > 100 || !tokenName.MatchString(name) {
		return "", badInput(fmt.Errorf("the name %q must be up to 100 letters, digits and . _ @ + -", name))
	}
	for _, target := range targets {
		if !isName(target, maxTargetName) {
			return "", badInput(fmt.Errorf("%q cannot be the name of a target", target))
		}
	}
	err = operate(ctx, cfg, "create-token", func(tx *store.Tx, entry *store.AuditEntry) error {
		entry.Subject, entry.Detail = name, strings.Join(append([]string{wording.Of(role)}, targets...), " ")
		secret, err = tx.CreateToken(ctx, store.Token{Kind: store.TokenNamed, Caller: &pb.Caller{Name: name, Role: role, Targets: targets}})
		return err
	})
	return secret, err
}

// RevokeToken ends a token at once, on every node.
func RevokeToken(ctx context.Context, cfg Config, name string) error {
	return operate(ctx, cfg, "revoke-token", func(tx *store.Tx, entry *store.AuditEntry) error {
		entry.Subject = name
		return tx.RevokeTokens(ctx, name)
	})
}

func operate(ctx context.Context, cfg Config, action string, fn func(*store.Tx, *store.AuditEntry) error) error {
	err := withStore(ctx, cfg, func(s *store.Store) error { return s.Act(ctx, operator(), action, fn) })
	if _, refused := errors.AsType[*refusal.Error](err); refused {
		return badInput(err)
	}
	return err
}

// ListTokens returns every named token, revoked ones too.
func ListTokens(ctx context.Context, cfg Config) (infos []TokenInfo, err error) {
	err = withStore(ctx, cfg, func(s *store.Store) error {
		tokens, err := s.NamedTokens(ctx)
		for _, token := range tokens {
			infos = append(infos, TokenInfo{
				Name: token.Caller.GetName(), Role: wording.Of(token.Caller.GetRole()),
				Targets: token.Caller.GetTargets(), Created: token.Created, Revoked: !token.Revoked.IsZero(),
			})
		}
		return err
	})
	return infos, err
}
