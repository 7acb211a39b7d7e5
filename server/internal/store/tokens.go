package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/refusal"
)

// TokenKind says what a token is good for.
type TokenKind string

// The kinds of token.
const (
	// TokenNamed is made by an operator, and lasts until it is revoked.
	TokenNamed TokenKind = "named"
	// TokenSignIn can be traded once for a TokenSession.
	TokenSignIn  TokenKind = "sign-in"
	TokenSession TokenKind = "session"
	// TokenEngineer opens one incident's tools, and no RPC.
	TokenEngineer TokenKind = "engineer"
)

// TokenPrefix starts every secret, so that scanners can find a leaked one.
const TokenPrefix = "plt_"

// Token is what a secret stands for. The secret itself is never stored.
type Token struct {
	Kind       TokenKind
	Caller     *pb.Caller
	IncidentID string
	Created    time.Time
	// Expires and Revoked are zero if they do not apply.
	Expires time.Time
	Revoked time.Time
}

func hashSecret(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// CreateToken returns a new secret for token.
func (tx *Tx) CreateToken(ctx context.Context, token Token) (string, error) {
	caller, err := proto.Marshal(token.Caller)
	if err != nil {
		return "", err
	}
	if err := tx.exec(ctx, `DELETE FROM tokens WHERE expires_at < $1`, nowMicros()); err != nil {
		return "", err
	}
	secret, name := TokenPrefix+rand.Text(), token.Caller.GetName()
	expires := sql.NullInt64{Int64: token.Expires.UnixMicro(), Valid: !token.Expires.IsZero()}
	err = tx.QueryRowContext(ctx, `INSERT INTO tokens (hash, kind, name, caller, incident_id, created_at, expires_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING RETURNING name`,
		hashSecret(secret), string(token.Kind), name, caller, token.IncidentID, nowMicros(), expires).Scan(&name)
	if errors.Is(err, sql.ErrNoRows) {
		return "", refusal.Duplicate("TOKEN_NAME_TAKEN", "a token named %q exists; revoke it first or choose another name", name)
	}
	return secret, err
}

const tokenColumns = `SELECT kind, caller, incident_id, created_at, revoked_at FROM tokens`

func scanToken(rows *sql.Rows, token *Token) error {
	var caller []byte
	var created int64
	var revoked sql.NullInt64
	if err := rows.Scan(&token.Kind, &caller, &token.IncidentID, &created, &revoked); err != nil {
		return err
	}
	token.Caller, token.Created = &pb.Caller{}, time.UnixMicro(created)
	if revoked.Valid {
		token.Revoked = time.UnixMicro(revoked.Int64)
	}
	return proto.Unmarshal(caller, token.Caller)
}

func badToken() error {
	return refusal.Unauthenticated("BAD_TOKEN", "the token is unknown, expired or revoked")
}

// Token returns what a secret stands for, if it is still good.
func (s *Store) Token(ctx context.Context, secret string) (Token, error) {
	tokens, err := collect(ctx, s.reader, scanToken,
		tokenColumns+` WHERE hash = $1 AND revoked_at IS NULL AND (expires_at IS NULL OR expires_at > $2)`, hashSecret(secret), nowMicros())
	if err != nil {
		return Token{}, err
	}
	if len(tokens) == 0 {
		return Token{}, badToken()
	}
	return tokens[0], nil
}

// NamedTokens lists the tokens that operators made, revoked ones too.
func (s *Store) NamedTokens(ctx context.Context) ([]Token, error) {
	return collect(ctx, s.reader, scanToken, tokenColumns+` WHERE kind = 'named' ORDER BY name, created_at`)
}

// RevokeTokens ends every token of a name, with the engineers' tokens that it took.
func (tx *Tx) RevokeTokens(ctx context.Context, name string) error {
	revoked, err := collect(ctx, tx, scanOne[string],
		`UPDATE tokens SET revoked_at = $2 WHERE name = $1 AND revoked_at IS NULL RETURNING name`, name, nowMicros())
	if err == nil && len(revoked) == 0 {
		return refusal.NotFound("UNKNOWN_TOKEN", "there is no token named %q", name)
	}
	return err
}

// SpendToken ends one token. Of two callers who spend the same one, one is refused.
func (tx *Tx) SpendToken(ctx context.Context, secret string) error {
	spent, err := collect(ctx, tx, scanOne[string], `DELETE FROM tokens WHERE hash = $1 RETURNING name`, hashSecret(secret))
	if err == nil && len(spent) == 0 {
		return badToken()
	}
	return err
}

// RedeemSignIn trades a sign-in code, once, for the secret of a session that lasts for life.
func (s *Store) RedeemSignIn(ctx context.Context, code string, life time.Duration) (secret string, err error) {
	token, err := s.Token(ctx, code)
	if err != nil {
		return "", err
	}
	if token.Kind != TokenSignIn {
		return "", refusal.Forbidden("WRONG_KIND_OF_TOKEN", "only the code of a sign-in link can be redeemed")
	}
	err = s.Act(ctx, token.Caller.GetName(), "sign-in", func(tx *Tx, _ *AuditEntry) error {
		if err := tx.SpendToken(ctx, code); err != nil {
			return err
		}
		secret, err = tx.CreateToken(ctx, Token{Kind: TokenSession, Caller: token.Caller, Expires: time.Now().Add(life)})
		return err
	})
	return secret, err
}

func nowMicros() int64 { return time.Now().UnixMicro() }
