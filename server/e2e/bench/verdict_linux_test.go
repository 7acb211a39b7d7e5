package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/e2e"
	"github.com/patchlane/patchlane/server/servertest"
)

// BenchmarkVerdict times `patchlane verify --fix` beside one plain run of the same commit's suite.
// Each language starts with an empty cache, and the quick suite's first verdict fills it.
func BenchmarkVerdict(b *testing.B) {
	for _, p := range projects {
		b.Run(p.name, func(b *testing.B) {
			needs.Program(b, p.tool)
			home := b.TempDir()
			b.Run("quick", func(b *testing.B) {
				c := checkout{b: b, project: p, dir: servertest.Folder(b, p.suite(2, 10)), home: home}
				c.commitFix()
				first := c.verify()
				c.report()
				b.ReportMetric(first.Seconds(), "first-on-machine-s")
			})
			b.Run("busy", func(b *testing.B) {
				c := checkout{b: b, project: p, dir: servertest.Folder(b, p.suite(p.parts, p.rounds)), home: home}
				c.report()
			})
		})
	}
}

// checkout is a project's repository. home holds Patchlane's data and cache.
type checkout struct {
	b *testing.B
	project
	dir, home string
	edition   int64
}

func (c *checkout) report() {
	c.commitFix()
	c.runPlain()
	seconds := map[string]float64{}
	for c.b.Loop() {
		c.commitFix()
		seconds["plain-s"] += c.runPlain().Seconds()
		seconds["verdict-s"] += c.verify().Seconds()
		c.commitFix()
		seconds["no-examples-s"] += c.verify("--examples", "0").Seconds()
		c.amendFix()
		seconds["same-base-no-examples-s"] += c.verify("--examples", "0").Seconds()
	}
	c.b.ReportMetric(0, "ns/op")
	for unit, total := range seconds {
		c.b.ReportMetric(total/float64(c.b.N), unit)
	}
}

// commitFix makes HEAD a fix that nothing has seen, on a new parent.
func (c *checkout) commitFix() {
	c.edition = time.Now().UnixMilli()
	c.commit(c.broken, "")
	c.commit(c.right, c.shows)
}

// amendFix writes the same fix in another way, as an agent that iterates would.
func (c *checkout) amendFix() {
	e2e.Succeed(c.b, shell(c.dir, "git reset -q HEAD~"))
	c.commit(strings.Replace(c.right, "-n", "0 - n", 1), c.shows)
}

func (c *checkout) commit(body, assertions string) {
	for _, file := range txtar.Parse([]byte(fmt.Sprintf(c.source, body, c.edition) + fmt.Sprintf(c.tests, assertions))).Files {
		name := filepath.Join(c.dir, file.Name)
		e2e.Succeed(c.b, os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, file.Data, 0o600))
	}
	commitAll(c.b, c.dir)
}

func (c *checkout) runPlain() time.Duration {
	began := time.Now()
	e2e.Succeed(c.b, shell(c.dir, c.plain))
	return time.Since(began)
}

func (c *checkout) verify(flags ...string) time.Duration {
	cmd := exec.Command(servertest.Binary(c.b), append([]string{"verify", c.dir, "--fix", "HEAD"}, flags...)...)
	cmd.Env = append(os.Environ(), "PATCHLANE_DATA="+filepath.Join(c.home, "data"), "XDG_CACHE_HOME="+filepath.Join(c.home, "cache"))
	began := time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		c.b.Fatalf("%v\n%s", err, output)
	}
	return time.Since(began)
}
