package benchmark

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/cli"
	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wait"
)

const (
	progressBarWidth = 24
	// benchmarkPatience is how long a server may be away before the command stops following.
	benchmarkPatience = time.Minute
	// firstTries is how often a start is sent. Its request id makes that safe when only the answer was lost.
	firstTries = 3
)

func runBenchmark(cmd *cobra.Command, s *cli.Session, request *pb.RunBenchmarkRequest) error {
	if err := checkCSVFlag(cmd); err != nil {
		return err
	}
	request.Chalk, _ = cmd.Flags().GetBool("chalk")
	progress := &benchmarkProgress{timeline: cli.Stderr(cmd).Timeline(time.Now(), false), shown: map[string]bool{}}
	err := progress.follow(cmd.Context(), s, request)
	progress.timeline.Close()
	if err == nil {
		return printBenchmark(cmd, s, progress.id)
	}
	if progress.id != "" {
		resume := "patchlane benchmark resume " + progress.id
		for _, flag := range []string{"url", "config", "cases-dir"} {
			if cmd.Flags().Changed(flag) {
				resume += fmt.Sprintf(" --%s %q", flag, cli.Setting(cmd, flag, ""))
			}
		}
		cli.Stderr(cmd).Linef("The finished rows are kept. To go on:\n  %s\n\"patchlane benchmark stop\" ends it instead.", resume)
	}
	return err
}

// benchmarkProgress shows each row once, above a bar.
type benchmarkProgress struct {
	timeline  *screen.Timeline
	id        string
	shown     map[string]bool
	lastHeard time.Time
}

// follow attaches again when a server goes away, since the benchmark outlives its stream.
func (p *benchmarkProgress) follow(ctx context.Context, s *cli.Session, request *pb.RunBenchmarkRequest) error {
	for tries := 1; ; tries++ {
		err := p.read(ctx, s, request)
		hopeful := time.Since(p.lastHeard) < benchmarkPatience || p.id == "" && tries < firstTries
		if status.Code(err) != codes.Unavailable || !hopeful {
			return err
		}
		if p.id != "" {
			request = &pb.RunBenchmarkRequest{BenchmarkId: p.id}
		}
		if !wait.For(ctx, time.Second) {
			return ctx.Err()
		}
	}
}

func (p *benchmarkProgress) read(ctx context.Context, s *cli.Session, request *pb.RunBenchmarkRequest) error {
	stream, err := s.RunBenchmark(ctx, request)
	if err != nil {
		return err
	}
	for heard := false; ; heard = true {
		update, err := stream.Recv()
		if heard {
			p.lastHeard = time.Now()
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		p.show(update.Benchmark, update.Row)
	}
}

func (p *benchmarkProgress) show(b *pb.Benchmark, row *pb.BenchmarkRow) {
	note := func(summary string) {
		p.timeline.Add(&pb.Event{Time: timestamppb.Now(), Summary: summary, Detail: &pb.Event_Note{}})
	}
	if p.id == "" {
		p.id = b.Id
		note(fmt.Sprintf("Benchmark %s: %s", b.Id, benchmarkSubject(b)))
	}
	if name := fmt.Sprintf("%s, run %d", bugName(row.GetBug()), row.GetRun()); row != nil && !p.shown[name] {
		p.shown[name] = true
		note(fmt.Sprintf("%s: %s in %s", name, rowResult(row).Text, screen.Duration(row.Duration.AsDuration())))
	}
	full := int(b.Finished * progressBarWidth / b.Total)
	bar := strings.Repeat("█", full) + strings.Repeat("░", progressBarWidth-full)
	p.timeline.Add(&pb.Event{
		Time:    timestamppb.Now(),
		Summary: fmt.Sprintf("%s %d of %d finished, %d passed", bar, b.Finished, b.Total, b.Passed),
		Detail:  &pb.Event_Progress{Progress: &pb.Progress{Step: "benchmark"}},
	})
}
