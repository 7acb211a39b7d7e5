package auth

import (
	"context"
	"fmt"
	"os"
	"os/user"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/store"
)

const signInLife = 15 * time.Minute

// operator names whoever runs a command with access to the data folder. No token can have this name.
func operator() string {
	if me, err := user.Current(); err == nil {
		return "local:" + me.Username
	}
	return fmt.Sprintf("local:%d", os.Getuid())
}

// Operator is the local operator, who can do everything.
func Operator() *pb.Caller { return &pb.Caller{Name: operator(), Role: pb.Role_ROLE_ADMIN} }

// TemporaryToken returns a token that expires.
func TemporaryToken(ctx context.Context, s *store.Store, kind store.TokenKind, caller *pb.Caller, life time.Duration) (secret string, err error) {
	err = s.Write(ctx, func(tx *store.Tx) error {
		secret, err = tx.CreateToken(ctx, store.Token{Kind: kind, Caller: caller, Expires: time.Now().Add(life)})
		return err
	})
	return secret, err
}

// SignInURL returns a link that signs the local operator in to the dashboard at url, once.
func SignInURL(ctx context.Context, s *store.Store, url string) (string, error) {
	code, err := TemporaryToken(ctx, s, store.TokenSignIn, Operator(), signInLife)
	return url + "/#signin=" + code, err
}
