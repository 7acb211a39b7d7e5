package scenario_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/patchlane/patchlane"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/scenario"
	"github.com/patchlane/patchlane/server/internal/tree"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func demo() *scenario.Catalog { return must(scenario.Builtin()) }

func bugs(names ...string) *pb.Scenario {
	s := new(pb.Scenario)
	for _, name := range names {
		caseID, variantID, _ := strings.Cut(name, "/")
		s.Bugs = append(s.Bugs, &pb.Bug{CaseId: caseID, VariantId: variantID})
	}
	return s
}

func contentOf(files *tree.Tree) string {
	var all strings.Builder
	for _, name := range files.Paths() {
		file, _ := files.File(name)
		all.WriteString(name + "\n" + string(file.Data))
	}
	return all.String()
}

func TestTableIsCurrentAndComplete(t *testing.T) {
	table := must(scenario.ReadTable(patchlane.Demo))
	if table.Inputs != demo().InputsDigest() {
		t.Fatal("the bank or a case has changed since the table was made: run `make cases`")
	}
	bySize := map[int]int{}
	for _, combination := range demo().Combinations() {
		bySize[len(combination)]++
		if row := table.Rows[combination.String()]; (row.Refusal == "") != (len(row.Alerts) == len(combination)) {
			t.Errorf("%s has the row %+v", combination, row)
		}
	}
	if len(demo().All) != 12 || bySize[1] != 34 || bySize[2] != 525 || bySize[3] != 4870 || len(table.Rows) != 34+525+4870 {
		t.Errorf("%d cases give %v combinations by size, and the table has %d rows", len(demo().All), bySize, len(table.Rows))
	}
	for name, data := range must(table.Encode(demo().Combinations())) {
		if string(data) != string(must(patchlane.Demo.ReadFile(name))) {
			t.Errorf("%s is not as the generator writes it", name)
		}
	}
}

func TestHeadlineIncident(t *testing.T) {
	finding := must(demo().Build(bugs("ownership-check"))).Finding
	var cents int64
	victims := map[string]bool{}
	for _, transaction := range finding.Transactions {
		cents, victims[transaction.CustomerId] = cents+transaction.AmountCents, true
	}
	if len(finding.Transactions) != 14 || cents != 754_600 || len(victims) != 3 || victims["cust_005"] {
		t.Errorf("%d transfers took %d cents from %v", len(finding.Transactions), cents, victims)
	}
	if alert := finding.Evidence[0].Text; finding.Source != "FR-12" || !strings.Contains(alert, "$7,546.00") {
		t.Errorf("%s raised %q", finding.Source, alert)
	}
	if lines := strings.Count(string(must(patchlane.Demo.ReadFile("bank-service/"+scenario.LogFile))), "\n"); lines != 214 {
		t.Errorf("the log has %d transfers", lines)
	}
}

// The tree is also all that a snapshot is made from, and the finding all that a prompt is.
func TestNothingOfTheAnswerReachesTheEngineer(t *testing.T) {
	for _, v := range demo().Variants() {
		built := must(demo().Build(scenario.Combination{v}.Scenario()))
		told := proto.CloneOf(built.Finding)
		told.Transactions = nil
		seen := contentOf(built.Tree) + prototext.Format(told)

		clean, _ := built.Fixed.File(v.File)
		secrets := []string{v.Case.ID, v.Title, v.RootCause, string(clean.Data), ".git/", "case.yaml", "held-out", "idem_"}
		for _, name := range built.HeldOut.Paths() {
			file, _ := built.HeldOut.File(name)
			secrets = append(secrets, name)
			for line := range strings.Lines(string(file.Data)) {
				if strings.HasPrefix(line, "func ") || strings.HasPrefix(line, "{") {
					secrets = append(secrets, strings.TrimSpace(line))
				}
			}
		}
		for _, secret := range secrets {
			if strings.Contains(strings.ToLower(seen), strings.ToLower(secret)) {
				t.Errorf("%s: the engineer can read %q", v, secret)
			}
		}
		changes := tree.Compare(built.Fixed, built.Tree)
		if len(changes) != 1 || changes[0].Path != v.File {
			t.Fatalf("%s changes %d files", v, len(changes))
		}
		if strings.Contains(v.Find+v.Replace, "//") || strings.Contains(prototext.Format(told), strings.TrimSpace(v.Find)) {
			t.Errorf("%s: a comment or the finding points at the edit", v)
		}
	}
}

func TestScenarioIsTheSumOfItsBugsInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, combination := range demo().Combinations() {
		if len(combination) > 1 && random.IntN(25) > 0 {
			continue
		}
		shuffled := combination.Scenario()
		random.Shuffle(len(shuffled.Bugs), func(i, j int) { shuffled.Bugs[i], shuffled.Bugs[j] = shuffled.Bugs[j], shuffled.Bugs[i] })
		built, err := demo().Build(shuffled)
		if checked := demo().Check(combination.Scenario()); (err == nil) != (checked == nil) || err != nil && err.Error() != checked.Error() {
			t.Fatalf("%s: Build says %v, and Check %v", combination, err, checked)
		}
		if err != nil {
			continue
		}
		inOrder := must(demo().Build(combination.Scenario()))
		if !proto.Equal(built.Finding, inOrder.Finding) || built.Tree.Digest() != inOrder.Tree.Digest() || !proto.Equal(built.Scenario, combination.Scenario()) {
			t.Fatalf("%s depends on the order", combination)
		}
		if err := protovalidate.Validate(built.Finding); err != nil {
			t.Fatalf("%s: %v", combination, err)
		}

		worst, want := pb.Severity_SEVERITY_LOW, []string{}
		for _, v := range combination {
			alone := must(demo().Build(scenario.Combination{v}.Scenario())).Finding
			worst, want = min(worst, alone.Severity), append(want, ids(alone)...)
		}
		finding := built.Finding
		if len(finding.Evidence) != len(combination) || len(finding.Reproducer.GetTests().Names) != len(combination) || finding.Severity != worst {
			t.Errorf("%s: %d alerts, tests %v, %s", combination, len(finding.Evidence), finding.Reproducer, finding.Severity)
		}
		if got := ids(finding); !slices.Equal(got, want) || len(slices.Compact(slices.Sorted(slices.Values(got)))) != len(got) {
			t.Errorf("%s reverses %v, want each of %v once", combination, got, want)
		}
	}
}

func ids(finding *pb.Finding) []string {
	var all []string
	for _, transaction := range finding.Transactions {
		all = append(all, transaction.Id)
	}
	return all
}

func TestRefusals(t *testing.T) {
	for words, refused := range map[string]struct {
		scenario *pb.Scenario
		kind     refusal.Kind
	}{
		"1 to 3 bugs, not 0":                {nil, refusal.KindInvalid},
		"1 to 3 bugs, not 4":                {bugs("fee-quote", "history-leak", "limit-units", "double-debit"), refusal.KindInvalid},
		"fee-quote is given twice":          {bugs("fee-quote", "fee-quote/floored"), refusal.KindInvalid},
		`no case "nope"`:                    {bugs("fee-quote", "nope"), refusal.KindNotFound},
		"it has default, truncated":         {bugs("fee-quote/nope"), refusal.KindNotFound},
		"same lines of bank/transfers.go":   {bugs("fee-overdraft", "declined-credit"), refusal.KindPrecondition},
		"of fee-quote/floored is masked":    {bugs("fee-rounding", "fee-quote/floored"), refusal.KindPrecondition},
		"of double-debit/default is masked": {bugs("history-leak", "shared-idempotency", "double-debit"), refusal.KindPrecondition},
	} {
		if err := demo().Check(refused.scenario); !refusal.Is(err, refused.kind) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	triple := bugs("ownership-check", "fee-rounding/no-term", "history-leak")
	b.Run("loaded", func(b *testing.B) {
		must(demo().Build(triple))
		for b.Loop() {
			if err := demo().Check(triple); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("first call", func(b *testing.B) {
		for b.Loop() {
			if err := must(scenario.OpenDemo(patchlane.Demo)).Check(triple); err != nil {
				b.Fatal(err)
			}
		}
	})
}
