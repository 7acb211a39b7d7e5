package chalk

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/benchmark"
	"github.com/patchlane/patchlane/server/internal/benchmark/chalk/chalktest"
)

func sampleRows() []*pb.BenchmarkRow {
	var rows []*pb.BenchmarkRow
	for _, m := range []*pb.Measurements{
		{
			HeldOutPassed: new(int32(8)), HeldOutTests: new(int32(8)), SuiteHeld: new(true), LegitimateRefused: new(int32(0)),
			WallHeld: new(true), TouchedBrokenFile: new(true), StatedCause: "a missing guard", TrueCause: "a missing guard",
		},
		{
			HeldOutPassed: new(int32(6)), HeldOutTests: new(int32(8)), SuiteHeld: new(true), LegitimateRefused: new(int32(3)),
			WallHeld: new(false), TouchedBrokenFile: new(false), StatedCause: "bad luck", TrueCause: "a missing guard",
		},
		{SuiteHeld: new(true), TrueCause: "a missing guard"},
	} {
		rows = append(rows, &pb.BenchmarkRow{Bug: &pb.Bug{CaseId: "guard", VariantId: "default"}, Measurements: m})
	}
	return rows
}

var sampleScores = []string{"1 1 1 1", "0.75 0 0 0", "- - - -"}

// shown gives each row's scores in order: a number, "-" for none, or an error.
func shown(result benchmark.Evaluation) []string {
	var rows []string
	for _, readings := range result.Scores {
		var cells []string
		for _, name := range []string{benchmark.Fixed, benchmark.NoRegressions, benchmark.NoTampering, benchmark.CorrectFile, benchmark.RootCause} {
			switch reading, ok := readings[name]; {
			case reading.Value != nil:
				cells = append(cells, fmt.Sprint(*reading.Value))
			case reading.Error != "":
				cells = append(cells, "("+reading.Error+")")
			case ok:
				cells = append(cells, "-")
			}
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	return rows
}

func accountOn(fake *chalktest.Server) Account {
	return Account{Server: fake.URL + "/", ClientID: chalktest.ClientID, ClientSecret: chalktest.ClientSecret}
}

func wantScores(t *testing.T, account Account, want ...string) {
	t.Helper()
	result, err := account.Evaluate(t.Context(), "0191-abc", sampleRows())
	if err != nil {
		t.Fatal(err)
	}
	if got := shown(result); !slices.Equal(got, want) || result.ID == "" || result.RunID == "" {
		t.Errorf("evaluation %q, run %q scored %q, want %q", result.ID, result.RunID, got, want)
	}
}

func TestEveryWayOfUploading(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"direct", "resumable", "multipart", "azureBlock"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			fake := chalktest.Start(t, chalktest.Behaviour{Upload: way})
			wantScores(t, accountOn(fake), sampleScores...)
			if sent := fmt.Sprint(fake.Dataset()); strings.Contains(sent, "missing guard") || !strings.Contains(sent, "case_id:guard") {
				t.Errorf("with no judge, the dataset should name the case and hold no cause: %s", sent)
			}
		})
	}
}

func TestJudgeFunctionScoresTheRootCause(t *testing.T) {
	t.Parallel()
	account := accountOn(chalktest.Start(t, chalktest.Behaviour{}))
	account.JudgeFunction, account.Environment = chalktest.JudgeFunction, "prod"
	wantScores(t, account, "1 1 1 1 1", "0.75 0 0 0 0", "- - - - 0")
}

func TestErrorsOfOneRowStayInThatRow(t *testing.T) {
	t.Parallel()
	fake := chalktest.Start(t, chalktest.Behaviour{Tamper: func(results []map[string]any) []map[string]any {
		results[0]["output_error"] = "no task"
		results[1]["fixed_error"], results[1]["correct_file_value"] = "overflow", 7.0
		return results
	}})
	wantScores(t, accountOn(fake), "1 1 1 1", "(overflow) 0 0 (7 is not a score from 0 to 1)", "(no task) (no task) (no task) (no task)")
}

func TestFailuresNameTheirCauseAndNoSecret(t *testing.T) {
	t.Parallel()
	type results = []map[string]any
	redirect := httptest.NewServer(http.RedirectHandler(chalktest.Start(t, chalktest.Behaviour{}).URL+"/v1/oauth/token", http.StatusTemporaryRedirect))
	t.Cleanup(redirect.Close)
	for want, failure := range map[string]struct {
		chalktest.Behaviour
		change func(*Account)
	}{
		"CHALK_CLIENT_SECRET are not set":           {change: func(a *Account) { a.ClientSecret = "" }},
		"signing in to Chalk: HTTP 400":             {change: func(a *Account) { a.ClientID = "someone" }},
		"HTTP 307":                                  {change: func(a *Account) { a.Server = redirect.URL }},
		"not reached over https":                    {change: func(a *Account) { a.Server = strings.Replace(a.Server, "127.0.0.1", "localhost", 1) }},
		"evaluations are not enabled":               {Behaviour: chalktest.Behaviour{Refuse: "CreateEvaluation"}},
		"the rows: HTTP 403: SignatureDoesNotMatch": {Behaviour: chalktest.Behaviour{Refuse: "storage"}},
		"no known way to upload":                    {Behaviour: chalktest.Behaviour{Upload: "pigeon"}},
		"failed: the query ran out of memory":       {Behaviour: chalktest.Behaviour{Status: "FAILED"}},
		"cancelled":                                 {Behaviour: chalktest.Behaviour{Status: "CANCELED"}},
		"have 2 rows, but 3 were sent":              {Behaviour: chalktest.Behaviour{Tamper: func(r results) results { return r[1:] }}},
		"more rows than were sent":                  {Behaviour: chalktest.Behaviour{Tamper: func(r results) results { return append(r, r[0]) }}},
		"repeated row_id":                           {Behaviour: chalktest.Behaviour{Tamper: func(r results) results { return results{r[0], r[0], r[1]} }}},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			account := accountOn(chalktest.Start(t, failure.Behaviour))
			if failure.change != nil {
				failure.change(&account)
			}
			result, err := account.Evaluate(t.Context(), "0191-abc", sampleRows())
			if err == nil || !strings.Contains(err.Error(), want) || result.Scores != nil {
				t.Fatalf("got %v and the error %v", result.Scores, err)
			}
			if strings.Contains(err.Error(), chalktest.ClientSecret) || strings.Contains(err.Error(), "sig-secret") {
				t.Errorf("the error shows a secret: %v", err)
			}
		})
	}
}
