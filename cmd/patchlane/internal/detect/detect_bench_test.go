package detect

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/servertest"
)

// jqRule is FR-12. It prints a line for each flagged transfer, as detect does.
const jqRule = `($accounts[0] | map({(.id): .owner_id}) | add) as $owner | inputs
	| select(.status >= 200 and .status < 300 and .requester_id != $owner[.from_account])
	| "FR-12 \(.ts) \(.seq): \(.requester_id) moved \(.amount_cents) from \(.from_account) to \(.to_account), key \(.idempotency_key)"`

// BenchmarkDetectBesideJQ runs both programs over one log, in which one transfer in 200 is a theft.
// PATCHLANE_BENCH_TRANSFERS sets its length. It is also measured at a tenth of that.
func BenchmarkDetectBesideJQ(b *testing.B) {
	jq, patchlane := needs.Program(b, "jq"), servertest.Binary(b)
	count, err := strconv.Atoi(cmp.Or(os.Getenv("PATCHLANE_BENCH_TRANSFERS"), "1000000"))
	if err != nil {
		b.Fatal(err)
	}
	log, accounts, thefts := writeTransfers(b, count)
	shortLog, _, fewerThefts := writeTransfers(b, count/10)
	short := measureDetector(b, fewerThefts, patchlane, "detect", shortLog, "--accounts", accounts)
	var ours, theirs detectorRun
	for b.Loop() {
		ours = measureDetector(b, thefts, patchlane, "detect", log, "--accounts", accounts)
		theirs = measureDetector(b, thefts, jq, "-rn", "--slurpfile", "accounts", accounts, jqRule, log)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.wall.Seconds(), "detect-s")
	b.ReportMetric(short.wall.Seconds(), "detect-s-at-a-tenth")
	b.ReportMetric(theirs.wall.Seconds(), "jq-s")
	b.ReportMetric(theirs.wall.Seconds()/ours.wall.Seconds(), "x-faster")
	b.ReportMetric(theirs.cpu.Seconds()/ours.cpu.Seconds(), "x-less-cpu")
	b.ReportMetric(ours.peakMiB, "peak-MiB")
	b.ReportMetric(short.peakMiB, "peak-MiB-at-a-tenth")
}

type detectorRun struct {
	wall, cpu time.Duration
	peakMiB   float64
}

func measureDetector(b *testing.B, thefts int, program string, args ...string) detectorRun {
	cmd, start := exec.Command(program, args...), time.Now()
	out, err := cmd.Output()
	wall := time.Since(start)
	if flagged := bytes.Count(out, []byte("FR-12 2026")); err != nil || flagged != thefts {
		b.Fatalf("%s flagged %d of %d thefts: %v", program, flagged, thefts, err)
	}
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" {
		peak /= 1024
	}
	return detectorRun{wall, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), peak}
}

func writeTransfers(b *testing.B, count int) (log, accounts string, thefts int) {
	const customers = 1000
	write := func(name string, fill func(*bufio.Writer)) string {
		file, err := os.Create(filepath.Join(b.TempDir(), name))
		if err != nil {
			b.Fatal(err)
		}
		defer file.Close()
		out := bufio.NewWriter(file)
		fill(out)
		if err := out.Flush(); err != nil {
			b.Fatal(err)
		}
		return file.Name()
	}
	accounts = write("accounts.json", func(out *bufio.Writer) {
		separator := "["
		for i := range customers {
			fmt.Fprintf(out, `%s{"id":"acct_%d","owner_id":"cust_%[2]d"}`, separator, i)
			separator = ","
		}
		fmt.Fprint(out, "]")
	})
	log = write("transfers.jsonl", func(out *bufio.Writer) {
		start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		for i := range count {
			from, requester, status := i*7%customers, i*7%customers, 201
			if i%100 == 0 {
				requester++
			}
			if i%200 == 0 {
				thefts++
			} else if i%50 == 0 {
				status = 403
			}
			fmt.Fprintf(out, `{"seq":%d,"ts":%q,"requester_id":"cust_%d","from_account":"acct_%d","to_account":"acct_%d","amount_cents":%d,"idempotency_key":"idem_%08[1]x","status":%[7]d}`+"\n",
				i+1, start.Add(time.Duration(i)*100*time.Millisecond).Format(time.RFC3339), requester, from, i*13%customers, 100+i%400000, status)
		}
	})
	return log, accounts, thefts
}
