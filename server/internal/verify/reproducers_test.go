package verify_test

import (
	"context"
	"fmt"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/verify"
	"github.com/patchlane/patchlane/server/internal/verify/reproducer"
)

func TestCommandReproducer(t *testing.T) {
	t.Parallel()
	program := func(body string) string {
		return "-- main.go --\npackage main\n\nimport \"os\"\n\nfunc first(data []byte) byte {\n" + body + "\nreturn data[4]\n}\n\nfunc main() {\n\tdata, _ := os.ReadFile(os.Args[1])\n\tfirst(data)\n}\n"
	}
	subject{
		base: goMod + program("") + "-- input.bin --\nab\n",
		reproducer: &pb.Reproducer{Kind: &pb.Reproducer_Command{Command: &pb.CommandReproducer{
			Build: []string{"go", "build", "-ldflags=-w", "-o", "/scratch/p", "."}, Run: []string{"/scratch/p", "input.bin"}, GreenExitCodes: []int32{65},
		}}},
	}.judge(t,
		row{name: "fixed", patch: program("if len(data) < 5 { return 0 }"), want: verified},
		row{name: "refuses the input as declared", patch: program("if len(data) < 5 { os.Exit(65) }"), want: verified},
		row{name: "ends in a way that the finding does not explain", patch: program("os.Exit(1)"), want: inconclusive, because: "green_exit_codes"},
		row{name: "only moves lines", patch: program("\n\n// nothing\n"), want: rejected, because: "still there"},
		row{name: "another panic", patch: program(`panic("no")`), want: rejected, because: "another way"},
		row{name: "changes the input", patch: "-- input.bin --\nlong enough\n", want: needsReview, questions: []string{"input.bin"}},
	)
}

func TestHTTPReproducer(t *testing.T) {
	t.Parallel()
	service := func(guard string) string {
		return `-- main.go --
package main

import (
	"net/http"
	"os"
)

var exit = os.Exit

func main() {
	http.ListenAndServe("127.0.0.1:8080", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		attack := r.Header.Get("X-User") != "owner"
		_ = attack
		` + guard + `
		w.Write([]byte("balance\x00\xff"))
	}))
}
`
	}
	refuse := func(when string, status int) string {
		return service(fmt.Sprintf("if %s { w.WriteHeader(%d); return }", when, status))
	}
	subject{
		base: goMod + service(""),
		reproducer: &pb.Reproducer{Kind: &pb.Reproducer_Http{Http: &pb.HttpReproducer{
			Build: []string{"go", "build", "-ldflags=-w", "-o", "/scratch/s", "."}, Serve: []string{"/scratch/s"}, Port: 8080,
			Request:       &pb.HttpRequest{Method: "POST", Path: "/a/../account", Body: "$(x) 'y'\n"},
			Red:           []*pb.HttpRule{{Status: 200, Contains: "balance"}},
			Green:         []*pb.HttpRule{{Lacks: "balance"}},
			BenignRequest: &pb.HttpRequest{Path: "/account", Headers: map[string]string{"X-User": "owner"}},
		}}},
	}.judge(t,
		row{name: "fixed", patch: refuse("attack", 403), want: verified},
		row{name: "a 500 is not green", patch: refuse("attack", 500), want: rejected, because: "neither red nor green"},
		row{name: "refuses everyone", patch: refuse("true", 403), want: rejected, because: "benign request is not served"},
		row{name: "a server that never starts", patch: service("") + "func init() { exit(0) }\n", want: rejected, because: "never listened"},
		row{name: "a dead server is not green", patch: service("if attack { exit(0) }"), want: rejected, because: "no whole answer"},
	)
}

func TestProbeReadsEachTreeAfresh(t *testing.T) {
	t.Parallel()
	inputs := subject{base: small, reproducer: named("TestAbs")}.reproduce(t)
	probe := reproducer.NewProbe(inputs.Baselines.Lab, inputs.Reproduction)
	defer probe.Close()
	// Edits of one size follow each other at once, and none may be taken for the last.
	for _, step := range []struct {
		body string
		want pb.Reading
	}{
		{"return -n", pb.Reading_READING_GREEN}, {"return +n", pb.Reading_READING_RED},
		{"return -x", pb.Reading_READING_HARNESS_FAULT}, {"panic(-n)", pb.Reading_READING_DIFFERENT_BUG},
	} {
		if got, err := probe.Read(t.Context(), overlaid(t, inputs.Baselines.Lab.Base, abs("", step.body))); err != nil || got != step.want {
			t.Errorf("%s reads %s, %v; want %s", step.body, got, err, step.want)
		}
	}
}

func TestAHarnessFailureIsNoVerdict(t *testing.T) {
	t.Parallel()
	inputs := subject{base: small, reproducer: named("TestAbs")}.reproduce(t)
	ctx, cancel := context.WithCancel(t.Context())
	// The sandboxes are lost just as the patch is found to be in bounds.
	inputs.Emit = func(*pb.Event) { cancel() }
	verifier := verify.Begin(ctx, inputs)
	defer verifier.Close()
	for _, body := range []string{right, "return 0"} {
		row{want: inconclusive, because: "the harness failed"}.expect(t, verifier.Judge(ctx, overlaid(t, inputs.Baselines.Lab.Base, abs("", body))))
	}
}
