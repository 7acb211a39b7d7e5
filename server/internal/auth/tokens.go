package auth

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/input"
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
func CreateToken(ctx context.Context, s *store.Store, name, roleName string, targets []string) (secret string, err error) {
	role, err := ParseRole(roleName)
	if err != nil {
		return "", input.Bad(err)
	}
	if len(name) > 100 || !tokenName.MatchString(name) {
		return "", input.Bad(fmt.Errorf("the name %q must be up to 100 letters, digits and . _ @ + -", name))
	}
	err = operate(ctx, s, "create-token", func(tx *store.Tx, entry *store.AuditEntry) error {
		entry.Subject, entry.Detail = name, strings.Join(append([]string{wording.Of(role)}, targets...), " ")
		secret, err = tx.CreateToken(ctx, store.Token{Kind: store.TokenNamed, Caller: &pb.Caller{Name: name, Role: role, Targets: targets}})
		return err
	})
	return secret, err
}

// RevokeToken ends a token at once, on every node.
func RevokeToken(ctx context.Context, s *store.Store, name string) error {
	return operate(ctx, s, "revoke-token", func(tx *store.Tx, entry *store.AuditEntry) error {
		entry.Subject = name
		return tx.RevokeTokens(ctx, name)
	})
}

func operate(ctx context.Context, s *store.Store, action string, fn func(*store.Tx, *store.AuditEntry) error) error {
	err := s.Act(ctx, operator(), action, fn)
	if _, refused := errors.AsType[*refusal.Error](err); refused {
		return input.Bad(err)
	}
	return err
}

// ListTokens returns every named token, revoked ones too.
func ListTokens(ctx context.Context, s *store.Store) (infos []TokenInfo, err error) {
	tokens, err := s.NamedTokens(ctx)
	for _, token := range tokens {
		infos = append(infos, TokenInfo{
			Name: token.Caller.GetName(), Role: wording.Of(token.Caller.GetRole()),
			Targets: token.Caller.GetTargets(), Created: token.Created, Revoked: !token.Revoked.IsZero(),
		})
	}
	return infos, err
}
