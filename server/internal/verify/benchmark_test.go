package verify_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/patchlane/patchlane/server/internal/target/targettest"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify"
)

// generated is a module with a bug at its root and so many other packages, of which one in five
// imports the root.
func generated(packages int) string {
	var archive strings.Builder
	archive.WriteString(small)
	for p := range packages {
		imports, seed := "", "1"
		if p%5 == 0 {
			imports, seed = "import \"example.com/m\"\n", "m.Abs(1)"
		}
		fmt.Fprintf(&archive, "-- p%d/p.go --\npackage p\n\nimport \"strconv\"\n%s", p, imports)
		for f := range 40 {
			fmt.Fprintf(&archive, "\nfunc F%d() string { return strconv.Itoa(%s + %[1]d) }\n", f, seed)
		}
		fmt.Fprintf(&archive, "-- p%d/p_test.go --\npackage p\n\nimport \"testing\"\n", p)
		for f := range 20 {
			fmt.Fprintf(&archive, "\nfunc TestF%d(t *testing.T) {\n\tif F%[1]d() != \"%d\" {\n\t\tt.Fail()\n\t}\n}\n", f, f+1)
		}
	}
	return archive.String()
}

// BenchmarkChain times the whole chain beside the same legs as plain go test calls on a warm cache:
// three reds, the suite, three greens, the suite, and three reds again. Each round has a patch that neither
// side has seen. In the "new-base" cases each round has a new base too, as a new commit would be.
func BenchmarkChain(b *testing.B) {
	for _, c := range []struct {
		name     string
		packages int
		newBase  bool
	}{{"small", 0, true}, {"large", 40, false}, {"large-new-base", 40, true}} {
		b.Run(c.name, func(b *testing.B) {
			base, dir := targettest.Tree(b, generated(c.packages)), b.TempDir()
			round := func() (ours, plain time.Duration) {
				unseen := fmt.Sprintf("var Unseen = %d", time.Now().UnixNano())
				if c.newBase {
					base = overlaid(b, base, abs("", broken, unseen))
				}
				patched := overlaid(b, base, abs("", right, unseen))
				return timeChain(b, base, patched), timePlain(b, dir, base, patched)
			}
			round()
			var ours, plain time.Duration
			for b.Loop() {
				chain, calls := round()
				ours, plain = ours+chain, plain+calls
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours.Seconds()/float64(b.N), "chain-s")
			b.ReportMetric(plain.Seconds()/float64(b.N), "go-test-s")
			b.ReportMetric(ours.Seconds()/plain.Seconds(), "ratio")
		})
	}
}

func timeChain(b *testing.B, base, patched *tree.Tree) time.Duration {
	began := time.Now()
	lab := targettest.LabOf(b, base)
	reproduction, err := verify.Reproduce(b.Context(), lab, named("TestAbs"), nil, nil)
	if err != nil {
		b.Fatal(err)
	}
	verifier := verify.Begin(b.Context(), verify.Inputs{Lab: lab, Reproduction: reproduction})
	got := verifier.Judge(b.Context(), patched)
	verifier.Close()
	if got.GetVerdict() != verified {
		b.Fatal(describe(got))
	}
	return time.Since(began)
}

func timePlain(b *testing.B, dir string, base, patched *tree.Tree) (spent time.Duration) {
	for _, stage := range []struct {
		files       *tree.Tree
		reproducers int
		suite       bool
	}{{base, 3, true}, {patched, 3, true}, {base, 3, false}} {
		writeTree(b, dir, stage.files)
		began := time.Now()
		goTest := func(args ...string) {
			command := exec.Command("go", append([]string{"test", "-count=1"}, args...)...)
			command.Dir = dir
			if output, err := command.CombinedOutput(); (err == nil) != (stage.files == patched) || err != nil && !strings.Contains(string(output), "--- FAIL: TestAbs") {
				b.Fatalf("go test %s: %v\n%s", args, err, output)
			}
		}
		for range stage.reproducers {
			goTest("-run", "^TestAbs$", ".")
		}
		if stage.suite {
			goTest("./...")
		}
		spent += time.Since(began)
	}
	return spent
}

// writeTree leaves alone the files that are as they should be, as a checkout would.
func writeTree(b *testing.B, dir string, files *tree.Tree) {
	for _, name := range files.Paths() {
		file, _ := files.File(name)
		onDisk := filepath.Join(dir, name)
		if old, _ := os.ReadFile(onDisk); string(old) == string(file.Data) {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(onDisk), 0o755); err != nil {
			b.Fatal(err)
		}
		if err := os.WriteFile(onDisk, file.Data, 0o644); err != nil {
			b.Fatal(err)
		}
	}
}
