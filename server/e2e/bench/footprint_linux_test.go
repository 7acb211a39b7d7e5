package bench

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/e2e"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/store/storetest"
	"github.com/patchlane/patchlane/server/servertest"
)

// settleTime lets a server finish what it does in the background, before it is measured as idle.
const settleTime = 2 * time.Second

// usage is what a server's process has taken of the machine, without its sandboxes.
type usage struct {
	// ownMB is the part of residentMB that is not pages of the binary, which the kernel shares and can drop.
	residentMB, ownMB, descriptors float64
	cpu                            time.Duration
}

func usageOf(b *testing.B, p *e2e.Process) usage {
	proc := fmt.Sprint("/proc/", p.Cmd.Process.Pid)
	stat, err := os.ReadFile(proc + "/stat")
	open, listErr := os.ReadDir(proc + "/fd")
	statm, memoryErr := os.ReadFile(proc + "/statm")
	var size, resident, shared float64
	_, scanErr := fmt.Sscan(string(statm), &size, &resident, &shared)
	e2e.Succeed(b, err, listErr, memoryErr, scanErr)
	// proc_pid_stat(5) numbers the fields, and counts time in hundredths of a second. The second is a name in brackets.
	field := func(number int) int {
		n, err := strconv.Atoi(strings.Fields(string(stat[bytes.LastIndexByte(stat, ')'):]))[number-2])
		e2e.Succeed(b, err)
		return n
	}
	pageMB := float64(os.Getpagesize()) / 1e6
	return usage{resident * pageMB, (resident - shared) * pageMB, float64(len(open)), time.Duration(field(14)+field(15)) * 10 * time.Millisecond}
}

func bytesUnder(t testing.TB, dir string) (total float64) {
	e2e.Succeed(t, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			total += float64(info.Size())
		}
		return err
	}))
	return total
}

func BenchmarkServerReady(b *testing.B) {
	var fresh, again latencies
	for b.Loop() {
		p := e2e.NewProcess(b, storetest.SQLite(b), nil)
		fresh.add(p.Start())
		p.Kill()
		again.add(p.Start())
		p.Kill()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(fresh.milliseconds(50), "new-database-ms")
	b.ReportMetric(again.milliseconds(50), "restart-ms")
}

func BenchmarkServerIdle(b *testing.B) {
	const watched = 5 * time.Second
	p := e2e.StartProcess(b, storetest.SQLite(b), nil)
	time.Sleep(settleTime)
	before := usageOf(b, p)
	for b.Loop() {
		time.Sleep(watched)
	}
	after := usageOf(b, p)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(after.residentMB, "resident-MB")
	b.ReportMetric(after.ownMB, "own-MB")
	b.ReportMetric(100*(after.cpu-before.cpu).Seconds()/b.Elapsed().Seconds(), "%-of-a-core")
}

// runTen takes ten incidents to each kind of end. Most take the short way, to keep the run short.
func runTen(b *testing.B, p *e2e.Process, lead caller) {
	green, wrong := e2e.CounterFinding(""), e2e.CounterFinding(strings.Replace(e2e.CounterFix, "+ 1))", "+ 3))", 1))
	green.Reproducer = e2e.FailingTests("grows")
	ends := map[string]pb.IncidentState{p.Trigger(wrong): incident.Unfixed}
	for range 2 {
		ends[p.Trigger(e2e.CounterFinding(e2e.CounterFix))] = incident.AwaitingApproval
	}
	for range 6 {
		ends[p.Trigger(green)] = incident.Inconclusive
	}
	abandoned := p.Trigger(e2e.CounterFinding(e2e.CounterFix))
	p.Until(abandoned, func(in *pb.Incident) bool { return len(in.GetSandboxes()) > 0 })
	e2e.Succeed(b, lead.overGRPC(&pb.CancelIncidentRequest{IncidentId: abandoned}))
	for id, end := range ends {
		in := p.Wait(id)
		if e2e.WantState(b, in, end); end == incident.AwaitingApproval {
			e2e.Succeed(b, lead.overGRPC(e2e.ApprovalOf(in)), lead.overGRPC(&pb.GetEvidenceRequest{IncidentId: id, Part: pb.EvidencePart_EVIDENCE_PART_PACKAGE}))
		}
	}
}

// BenchmarkServerOver500Incidents changes the base after every ten. Flat means that the figures after
// 500 are those after 100.
func BenchmarkServerOver500Incidents(b *testing.B) {
	for b.Loop() {
		dir, cache, database := servertest.Folder(b, e2e.CounterProject), b.TempDir(), storetest.SQLite(b)
		p := e2e.StartProcess(b, database, e2e.Settings{"cache_dir": cache, "targets": e2e.OneTarget("counter", dir)})
		lead := newCaller(b, p.Server, "approver")
		for done := 10; done <= 500; done += 10 {
			e2e.Succeed(b, os.WriteFile(filepath.Join(dir, "NEWS"), fmt.Append(nil, done), 0o600))
			runTen(b, p, lead)
			if done == 100 || done == 500 {
				time.Sleep(settleTime)
				used := usageOf(b, p)
				b.ReportMetric(used.ownMB, fmt.Sprint("own-MB-at-", done))
				b.ReportMetric(used.descriptors, fmt.Sprint("descriptors-at-", done))
				b.ReportMetric(bytesUnder(b, cache)/1e3, fmt.Sprint("cache-kB-at-", done))
			}
		}
		b.ReportMetric(usageOf(b, p).cpu.Seconds()*1000/500, "server-cpu-ms/incident")
		b.ReportMetric(bytesUnder(b, filepath.Dir(database))/1e3/500, "database-kB/incident")
	}
}
