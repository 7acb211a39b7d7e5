package api

import (
	"context"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/gen/go/patchlane/v1/patchlanev1connect"
	"github.com/patchlane/patchlane/server/internal/benchmark"
	"github.com/patchlane/patchlane/server/internal/store"
)

// RunBenchmark starts a benchmark, or finds an earlier one, and streams its rows.
func (s *Service) RunBenchmark(ctx context.Context, req *pb.RunBenchmarkRequest, stream patchlanev1connect.PatchlaneServiceRunBenchmarkServerStream) error {
	id, err := s.benchmarkToFollow(ctx, req)
	if err != nil {
		return err
	}
	return s.Benchmarks.Follow(ctx, id, stream.Send)
}

func (s *Service) benchmarkToFollow(ctx context.Context, req *pb.RunBenchmarkRequest) (string, error) {
	caller := callerOf(ctx).GetName()
	if req.GetBenchmarkId() == "" {
		if err := allowTarget(ctx, benchmark.Target(req.GetCaseSet())); err != nil {
			return "", err
		}
		digest, err := fingerprint(req)
		if err != nil {
			return "", err
		}
		return s.Benchmarks.Start(ctx, store.Request{Caller: caller, ID: req.GetRequestId(), Fingerprint: digest}, req)
	}
	b, err := s.visibleBenchmark(ctx, req.GetBenchmarkId())
	if err == nil && req.GetChalk() {
		err = s.Benchmarks.AskChalk(ctx, caller, b.GetId())
	}
	return b.GetId(), err
}

// StopBenchmark ends a benchmark early.
func (s *Service) StopBenchmark(ctx context.Context, req *pb.StopBenchmarkRequest) (*pb.StopBenchmarkResponse, error) {
	b, err := s.visibleBenchmark(ctx, req.GetBenchmarkId())
	if err != nil {
		return nil, err
	}
	b, err = s.Benchmarks.Stop(ctx, callerOf(ctx).GetName(), b.GetId())
	return &pb.StopBenchmarkResponse{Benchmark: b}, err
}

// GetBenchmark returns a benchmark with the rows that have finished.
func (s *Service) GetBenchmark(ctx context.Context, req *pb.GetBenchmarkRequest) (*pb.GetBenchmarkResponse, error) {
	b, err := s.visibleBenchmark(ctx, req.GetBenchmarkId())
	return &pb.GetBenchmarkResponse{Benchmark: b}, err
}

// visibleBenchmark refuses one of a target that the caller may not use as it does one that does not exist.
func (s *Service) visibleBenchmark(ctx context.Context, id string) (*pb.Benchmark, error) {
	id = strings.ToLower(id)
	b, err := s.Benchmarks.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	if allowTarget(ctx, b.Target) != nil {
		return nil, store.UnknownBenchmark(id)
	}
	return b.Benchmark, nil
}

// ListBenchmarks returns a page of benchmarks, without their rows.
func (s *Service) ListBenchmarks(ctx context.Context, req *pb.ListBenchmarksRequest) (*pb.ListBenchmarksResponse, error) {
	page, next, err := paginate(req, func(before string, limit int) ([]*store.Benchmark, error) {
		return s.Store.Benchmarks(ctx, callerOf(ctx).GetTargets(), before, limit)
	}, (*store.Benchmark).GetId)
	if err == nil {
		err = s.Benchmarks.SetStates(ctx, page...)
	}
	response := &pb.ListBenchmarksResponse{NextPageToken: next}
	for _, b := range page {
		response.Benchmarks = append(response.Benchmarks, b.Benchmark)
	}
	return response, err
}
