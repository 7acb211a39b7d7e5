package api

import (
	"context"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/store"
)

const sessionLife = 12 * time.Hour

// GetCaller says whose token the call carried.
func (s *Service) GetCaller(ctx context.Context, _ *pb.GetCallerRequest) (*pb.GetCallerResponse, error) {
	return &pb.GetCallerResponse{Caller: callerOf(ctx)}, nil
}

// RedeemSignIn trades a sign-in link's code, which is the call's bearer token, for a token.
func (s *Service) RedeemSignIn(ctx context.Context, _ *pb.RedeemSignInRequest) (*pb.RedeemSignInResponse, error) {
	code, err := bearer(authorization(ctx))
	if err != nil {
		return nil, err
	}
	token, err := s.Store.Token(ctx, code)
	if err != nil {
		return nil, err
	}
	if token.Kind != store.TokenSignIn {
		return nil, refusal.Forbidden("WRONG_KIND_OF_TOKEN", "only the code of a sign-in link can be redeemed")
	}
	var secret string
	err = s.Store.Act(ctx, token.Caller.GetName(), "sign-in", func(tx *store.Tx, _ *store.AuditEntry) error {
		if err := tx.SpendToken(ctx, code); err != nil {
			return err
		}
		secret, err = tx.CreateToken(ctx, store.Token{Kind: store.TokenSession, Caller: token.Caller, Expires: time.Now().Add(sessionLife)})
		return err
	})
	return &pb.RedeemSignInResponse{Token: secret}, err
}
