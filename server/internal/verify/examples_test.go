package verify_test

import (
	"strings"
	"testing"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/verify"
)

func (s subject) withExamples(t *testing.T, patch string, want pb.Verdict, parts ...string) *pb.Verification {
	t.Helper()
	inputs := s.reproduce(t)
	inputs.Examples = verify.ExampleSettings{Count: 10, Allowance: time.Hour}
	verifier := verify.Begin(t.Context(), inputs)
	defer verifier.Close()
	got := verifier.Judge(t.Context(), overlaid(t, inputs.Baselines.Lab.Base, patch))
	feedback := verify.Feedback(got)
	t.Log(feedback)
	if got.GetVerdict() != want {
		t.Errorf("the verdict is %s, want %s", got.GetVerdict(), want)
	}
	for _, part := range parts {
		if !strings.Contains(feedback, part) {
			t.Errorf("the feedback lacks %q", part)
		}
	}
	return got
}

func TestANewCrashNeedsReviewAndHeldOutTestsGiveNoExample(t *testing.T) {
	t.Parallel()
	code := func(body string) string {
		return "-- m.go --\npackage m\n\nfunc Blank(s string) bool {\n" + body + "\n}\n"
	}
	test := func(file, name, input string) string {
		return "-- " + file + " --\npackage m\n\nimport \"testing\"\n\nfunc " + name + "(t *testing.T) {\n\tif !Blank(\"" + input + "\") {\n\t\tt.Fail()\n\t}\n}\n"
	}
	got := subject{
		base: goMod + code(`return s == ""`) + test("m_test.go", "TestSpace", " "), reproducer: named("TestSpace"),
		heldOut: test("secret_test.go", "TestSecret", " secret"),
	}.withExamples(t, code(`return s[0] == ' '`), needsReview, `crashes: Blank(""): true → panic`, `changed: Blank(" "): false → true (the reproducer)`)
	if strings.Contains(strings.ToLower(verify.Feedback(got)), "secret") {
		t.Error("a held-out test shows")
	}
	if verify.Accept(got, []string{got.GetExamples()[0].GetName()}, "a reviewer"); got.GetVerdict() != verified {
		t.Errorf("once the example is accepted the verdict is %s", got.GetVerdict())
	}
}

func TestACommandsInputFileIsVaried(t *testing.T) {
	t.Parallel()
	program := func(guard string) string {
		return "-- main.go --\npackage main\n\nimport \"os\"\n\nfunc main() {\n\tdata, _ := os.ReadFile(os.Args[1])\n" + guard + "\n\tos.Stdout.Write([]byte{data[4]})\n}\n"
	}
	subject{
		base: goMod + program("") + "-- input.bin --\nab\n",
		reproducer: &pb.Reproducer{Kind: &pb.Reproducer_Command{Command: &pb.CommandReproducer{
			Build: []string{"go", "build", "-ldflags=-w", "-o", "/scratch/p", "."}, Run: []string{"/scratch/p", "input.bin"},
		}}},
	}.withExamples(t, program("if len(data) == 3 { return }"), needsReview, "still crashes: /scratch/p input.bin, where input.bin holds ")
}

func TestAnHTTPReproducersRequestIsVaried(t *testing.T) {
	t.Parallel()
	service := func(guard string) string {
		return `-- main.go --
package main

import "net/http"

func main() {
	http.ListenAndServe("127.0.0.1:8080", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		` + guard + `
		w.Write([]byte("balance"))
	}))
}
`
	}
	request := func(user string) *pb.HttpRequest {
		return &pb.HttpRequest{Path: "/accounts/1", Headers: map[string]string{"X-User": user}}
	}
	subject{
		base: goMod + service(""),
		reproducer: &pb.Reproducer{Kind: &pb.Reproducer_Http{Http: &pb.HttpReproducer{
			Build: []string{"go", "build", "-ldflags=-w", "-o", "/scratch/p", "."}, Serve: []string{"/scratch/p"}, Port: 8080,
			Request: request("user2"), BenignRequest: request("user1"), Red: []*pb.HttpRule{{Status: 200}}, Green: []*pb.HttpRule{{Status: 403}},
		}}},
	}.withExamples(t, service(`if r.Header.Get("X-User") == "user2" { w.WriteHeader(403); return }`), verified,
		"changed: GET /accounts/1 [X-User: user2]: 200 balance → 403 (the reproducer)", "as before: GET /accounts/1 [X-User: user3]: 200 balance")
}
