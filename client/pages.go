package client

import (
	"context"
	"iter"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// Incidents yields every incident that the request selects, newest first. A nil request selects all.
func (c *Client) Incidents(ctx context.Context, req *pb.ListIncidentsRequest) iter.Seq2[*pb.IncidentSummary, error] {
	return pages(ctx, req, c.ListIncidents, (*pb.ListIncidentsResponse).GetIncidents)
}

// Events yields the events that an incident has so far. Timeline also waits for more.
func (c *Client) Events(ctx context.Context, req *pb.ListEventsRequest) iter.Seq2[*pb.Event, error] {
	return pages(ctx, req, c.ListEvents, (*pb.ListEventsResponse).GetEvents)
}

// Targets yields the targets that the caller may use.
func (c *Client) Targets(ctx context.Context) iter.Seq2[*pb.Target, error] {
	return pages(ctx, nil, c.ListTargets, (*pb.ListTargetsResponse).GetTargets)
}

// Cases yields the demo bank's safeguards.
func (c *Client) Cases(ctx context.Context) iter.Seq2[*pb.Case, error] {
	return pages(ctx, nil, c.ListCases, (*pb.ListCasesResponse).GetCases)
}

// Benchmarks yields benchmarks without their rows, newest first.
func (c *Client) Benchmarks(ctx context.Context) iter.Seq2[*pb.Benchmark, error] {
	return pages(ctx, nil, c.ListBenchmarks, (*pb.ListBenchmarksResponse).GetBenchmarks)
}

// pages fetches each page only when its first item is wanted, and ends after yielding one error.
func pages[Request proto.Message, Page interface{ GetNextPageToken() string }, Item any](
	ctx context.Context, first Request, list func(context.Context, Request, ...grpc.CallOption) (Page, error), items func(Page) []Item,
) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		request := first.ProtoReflect().New()
		proto.Merge(request.Interface(), first)
		for {
			page, err := list(ctx, request.Interface().(Request))
			if err != nil {
				yield(*new(Item), err)
				return
			}
			for _, item := range items(page) {
				if !yield(item, nil) {
					return
				}
			}
			if page.GetNextPageToken() == "" {
				return
			}
			request.Set(request.Descriptor().Fields().ByName("page_token"), protoreflect.ValueOfString(page.GetNextPageToken()))
		}
	}
}
