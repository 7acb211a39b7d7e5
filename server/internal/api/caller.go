package api

import (
	"context"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/auth"
)

const sessionLife = 12 * time.Hour

// GetCaller says whose token the call carried.
func (s *Service) GetCaller(ctx context.Context, _ *pb.GetCallerRequest) (*pb.GetCallerResponse, error) {
	return &pb.GetCallerResponse{Caller: callerOf(ctx)}, nil
}

// RedeemSignIn trades a sign-in link's code, which is the call's bearer token, for a token.
func (s *Service) RedeemSignIn(ctx context.Context, _ *pb.RedeemSignInRequest) (*pb.RedeemSignInResponse, error) {
	code, err := auth.Bearer(authorization(ctx))
	if err != nil {
		return nil, err
	}
	secret, err := s.Store.RedeemSignIn(ctx, code, sessionLife)
	return &pb.RedeemSignInResponse{Token: secret}, err
}
