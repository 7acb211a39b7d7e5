package fraudlog

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// tail is a log on disk with a follower that can be restarted.
type tail struct {
	t             interface{ Fatal(...any) }
	rules         *Rules
	log, accounts string
	follower      *Follower
	cursor        []byte
	// clock is each write's modification time, so that no test depends on the file system's grain.
	clock    time.Time
	keys     []string
	problems []error
}

func newTail(t interface{ Fatal(...any) }, dir string, rules *Rules) *tail {
	l := &tail{t: t, rules: rules, log: filepath.Join(dir, "transfers.log"), accounts: filepath.Join(dir, "accounts.json"), clock: time.Now()}
	l.write(l.accounts, accountsJSON)
	l.write(l.log, "")
	l.poll()
	return l
}

func (l *tail) must(err error) {
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *tail) write(path, content string) {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	l.must(err)
	_, err = file.WriteString(content)
	l.must(err)
	l.must(file.Close())
	l.clock = l.clock.Add(time.Millisecond)
	l.must(os.Chtimes(path, l.clock, l.clock))
}

func (l *tail) read(path string) string {
	content, err := os.ReadFile(path)
	l.must(err)
	return string(content)
}

func (l *tail) compress(path string) {
	info, err := os.Stat(path)
	l.must(err)
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	fmt.Fprint(zipper, l.read(path))
	l.must(zipper.Close())
	l.write(path+".gz", packed.String())
	l.must(os.Chtimes(path+".gz", info.ModTime(), info.ModTime()))
	l.must(os.Remove(path))
}

func (l *tail) stop() {
	if l.follower != nil {
		l.follower.Close()
	}
	l.follower = nil
}

func (l *tail) poll() {
	if l.follower == nil {
		var err error
		l.follower, err = NewFollower(l.rules, l.log, l.accounts, l.cursor)
		l.must(err)
	}
	for more := true; more; {
		batch, err := l.follower.Poll(l.clock)
		l.must(err)
		for _, alert := range batch.Alerts {
			for _, t := range alert.Transactions {
				l.keys = append(l.keys, t.IdempotencyKey)
			}
		}
		l.cursor, l.problems, more = batch.Cursor, append(l.problems, batch.Problems...), batch.More
	}
}

func (l *tail) want(keys string, problems int) {
	l.poll()
	if got := strings.Join(l.keys, " "); got != keys || len(l.problems) != problems {
		l.t.Fatal(fmt.Sprintf("flagged %q with problems %v; want %q with %d", got, l.problems, keys, problems))
	}
}

func theft(n int) string { return logLine(n, "eve", "acc_1", "acc_3", 100, fmt.Sprint("k", n), 201) }

func TestNothingIsLostOrRepeated(t *testing.T) {
	rules := DefaultRules()
	rapid.Check(t, func(r *rapid.T) {
		l := newTail(r, t.TempDir(), rules)
		defer l.stop()
		header, line := "", theft
		if rapid.Bool().Draw(r, "csv") {
			header = "requester_id,from_account,to_account,amount_cents,status,idempotency_key\r\n"
			line = func(n int) string { return fmt.Sprintf("eve,acc_1,acc_3,100,201,k%d\r\n", n) }
		}
		l.write(l.log, header)
		var want, plain []string
		rotations := 0
		rotated := func() string {
			rotations++
			plain = append(plain, fmt.Sprintf("%s.%d", l.log, rotations))
			return plain[len(plain)-1]
		}
		next := func() string {
			want = append(want, fmt.Sprint("k", len(want)))
			return line(len(want) - 1)
		}
		r.Repeat(map[string]func(*rapid.T){
			"append": func(*rapid.T) { l.write(l.log, next()) },
			"append in two halves": func(r *rapid.T) {
				whole := next()
				cut := rapid.IntRange(1, len(whole)-1).Draw(r, "cut")
				l.write(l.log, whole[:cut])
				if l.poll(); rapid.Bool().Draw(r, "restart") {
					l.stop()
				}
				l.write(l.log, whole[cut:])
			},
			"rename": func(*rapid.T) {
				l.must(os.Rename(l.log, rotated()))
				l.write(l.log, header)
			},
			"copy and truncate": func(*rapid.T) {
				l.write(rotated(), l.read(l.log))
				l.must(os.Truncate(l.log, 0))
				l.write(l.log, header)
			},
			"replace by a copy": func(*rapid.T) {
				l.write(l.log+".tmp", l.read(l.log))
				l.must(os.Rename(l.log+".tmp", l.log))
			},
			"compress": func(*rapid.T) {
				for _, path := range plain {
					l.compress(path)
				}
				plain = nil
			},
			"poll":           func(*rapid.T) { l.poll() },
			"stop":           func(*rapid.T) { l.stop() },
			"an hour passes": func(*rapid.T) { l.clock = l.clock.Add(time.Hour) },
		})
		l.poll()
		slices.Sort(want)
		slices.Sort(l.keys)
		l.want(strings.Join(want, " "), 0)
	})
}

func TestAWriterThatHasNotReopenedTheLog(t *testing.T) {
	l := newTail(t, t.TempDir(), DefaultRules())
	elsewhere := filepath.Join(t.TempDir(), "old")
	l.write(l.log, theft(1))
	l.must(os.Rename(l.log, elsewhere))
	l.write(l.log, theft(2))
	l.want("k1 k2", 0)
	l.write(elsewhere, theft(3)+strings.TrimSpace(theft(4)))
	l.want("k1 k2 k3", 0)
	l.clock = l.clock.Add(2 * settleTime)
	l.want("k1 k2 k3 k4", 0)
}

func TestOldFilesAreHistoryAndALostOneIsReported(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "transfers.log.1"), []byte(theft(9)), 0o600); err != nil {
		t.Fatal(err)
	}
	l := newTail(t, dir, DefaultRules())
	l.write(l.log, theft(1))
	l.want("k1", 0)
	l.stop()
	l.must(os.Remove(l.log))
	l.write(l.log, theft(2))
	l.want("k1 k2", 1)
}

func TestAKeyIsRememberedAcrossARotationAndARestart(t *testing.T) {
	l := newTail(t, t.TempDir(), rulesFrom(t, "rules: [{id: R, title: T, group_by: [idempotency_key], when: earlier.count > 0}]"))
	l.write(l.log, theft(1))
	l.want("", 0)
	l.stop()
	l.must(os.Rename(l.log, l.log+".1"))
	l.compress(l.log + ".1")
	l.write(l.log, logLine(2, "eve", "acc_1", "acc_3", 100, "k1", 201))
	l.want("k1", 0)
}

func TestATransferWaitsForItsAccount(t *testing.T) {
	l := newTail(t, t.TempDir(), DefaultRules())
	l.write(l.log, "not json\":\n"+logLine(1, "eve", "acc_new", "acc_3", 100, "k1", 201)+theft(2))
	l.want("k2", 2)
	l.stop()
	l.must(os.Remove(l.accounts))
	l.write(l.accounts, "id,owner_id\nacc_new,ann\n")
	l.want("k2 k1", 2)
	l.stop()
	l.want("k2 k1", 2)
}

func TestAJSONListCannotBeFollowed(t *testing.T) {
	l := newTail(t, t.TempDir(), DefaultRules())
	l.write(l.log, "["+strings.TrimSpace(theft(1))+"]")
	if _, err := l.follower.Poll(l.clock); err == nil || !strings.Contains(err.Error(), "only JSON Lines and CSV") {
		t.Errorf("error = %v", err)
	}
}

func TestNewRulesJudgeTheLogAgain(t *testing.T) {
	l := newTail(t, t.TempDir(), rulesFrom(t, "rules: [{id: R, title: T, when: 'false'}]"))
	l.write(l.log, theft(1))
	l.want("", 0)
	l.stop()
	l.rules = DefaultRules()
	l.want("k1", 0)
}
