package survey_test

import (
	"bytes"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/patchlane/patchlane"
	"github.com/patchlane/patchlane/bank-service/replay"
	"github.com/patchlane/patchlane/server/internal/sandbox/bwraptest"
	"github.com/patchlane/patchlane/server/internal/scenario"
	"github.com/patchlane/patchlane/server/internal/scenario/survey"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, root fs.FS) (*scenario.Catalog, *survey.Survey) {
	t.Parallel()
	catalog := must(scenario.OpenDemo(root))
	return catalog, must(survey.New(t.Context(), bwraptest.Provider(t), catalog, nil))
}

func named(catalog *scenario.Catalog, names ...string) []scenario.Combination {
	return slices.DeleteFunc(catalog.Combinations(), func(bugs scenario.Combination) bool { return !slices.Contains(names, bugs.String()) })
}

// TestEveryVariant is the validator: the clean bank passes everything, and each variant builds, fails
// its incident test and a held-out test, and shows in its traffic. A sample of the table runs beside them.
func TestEveryVariant(t *testing.T) {
	catalog, surveyor := open(t, patchlane.Demo)
	all, singles := catalog.Combinations(), len(catalog.Variants())
	combinations := slices.Concat([]scenario.Combination{nil}, all[:singles], survey.Sample(all[singles:], 150, 7))
	seen := must(surveyor.Shared(t.Context(), combinations))

	clean := seen[0]
	broken := slices.ContainsFunc(clean.Report.Invariants, func(i replay.Invariant) bool { return !i.Held })
	if clean.Unbuilt != "" || len(clean.Failed) > 0 || len(clean.Deviations) > 0 || broken || clean.Report.Legitimate < 200 {
		t.Errorf("the clean bank does not pass: %+v", clean)
	}
	if n := len(surveyor.VisibleTests()); n < 20 {
		t.Errorf("the bank has %d tests of its own", n)
	}

	silentDefaults := 0
	for i, v := range catalog.Variants() {
		got := seen[1+i]
		if row := must(surveyor.Judge(combinations[1+i], got)); row.Refusal != "" {
			t.Errorf("%s: %s", v, row.Refusal)
		}
		if n := len(surveyor.HeldOutTests(v.Case)); n < 8 {
			t.Errorf("%s has %d held-out tests", v.Case.ID, n)
		}
		// A wrong answer to everyday traffic would be missing from the reversal list.
		if got.Report.AttacksSucceeded == 0 || got.Report.AttacksSucceeded != len(got.Deviations) {
			t.Errorf("%s: %d attacks landed, and %d requests went wrong", v, got.Report.AttacksSucceeded, len(got.Deviations))
		}
		caught := slices.ContainsFunc(got.Failed, func(test string) bool { return slices.Contains(surveyor.VisibleTests(), test) })
		if v.ID == scenario.DefaultVariant && !caught {
			silentDefaults++
		}
		if v.String() == scenario.Headline {
			committed := must(patchlane.Demo.ReadFile(scenario.BankDir + "/" + scenario.LogFile))
			if !bytes.Equal(must(surveyor.TransferLog(v.Case, got)), committed) {
				t.Error("the bank's log is not what the traffic gives: run `make cases`")
			}
		}
	}
	if t.Logf("%d defaults pass the bank's own suite", silentDefaults); silentDefaults < 7 {
		t.Fail()
	}
	if err := surveyor.Confirm(must(scenario.ReadTable(patchlane.Demo)), combinations[1:], seen[1:]); err != nil {
		t.Error(err)
	}
}

func TestRealBuildsAgreeWithTheTable(t *testing.T) {
	catalog, surveyor := open(t, patchlane.Demo)
	// Beside the sample: a switched constant with a masked incident.
	fixed := named(catalog, scenario.Headline, "limit-units/cap-50000 fee-quote/floored fee-rounding/default")
	combinations := append(fixed, survey.Sample(catalog.Combinations(), 4, 11)...)
	seen := must(surveyor.Real(t.Context(), combinations))
	table := must(scenario.ReadTable(patchlane.Demo))
	if err := surveyor.Confirm(table, combinations, seen); err != nil {
		t.Error(err)
	}
	if r := seen[0].Report; len(fixed) != 2 || r.Attacks != 14 || r.AttacksSucceeded != 14 || r.Legitimate != 200 || r.LegitimateRefused != 0 {
		t.Errorf("the headline's replay gave %+v", r)
	}
	table.Rows[combinations[1].String()] = scenario.Row{}
	if surveyor.Confirm(table, combinations, seen) == nil {
		t.Error("a wrong row was confirmed")
	}
}

func TestBadVariantsAreRefused(t *testing.T) {
	root := fstest.MapFS{}
	err := fs.WalkDir(patchlane.Demo, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			spoiled := strings.NewReplacer(
				"requireOwner(from.OwnerID, from)", "requireOwner(from)",
				"requireOwner(account.OwnerID, account)", "requireOwner((customerID), account)",
			).Replace(string(must(patchlane.Demo.ReadFile(name))))
			root[name] = &fstest.MapFile{Data: []byte(spoiled)}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	catalog, surveyor := open(t, root)
	combinations := named(catalog, "history-leak/owner-as-caller", "ownership-check/owner-as-caller")
	seen := must(surveyor.Shared(t.Context(), combinations))
	for i, want := range []string{"is masked", "does not build: bank/transfers.go"} {
		if row := must(surveyor.Judge(combinations[i], seen[i])); !strings.Contains(row.Refusal, want) {
			t.Errorf("%s: got %q, want %q", combinations[i], row.Refusal, want)
		}
	}
	if catalog.InputsDigest() == must(scenario.Builtin()).InputsDigest() {
		t.Error("the digest does not cover the edits")
	}
}

func TestEverydayTrafficIsWhatItsSeedGives(t *testing.T) {
	accounts := must(replay.ReadAccounts("../../../../" + scenario.BankDir + "/" + scenario.AccountsFile))
	if !bytes.Equal(must(survey.Everyday(accounts)), must(patchlane.Demo.ReadFile(scenario.EverydayFile))) {
		t.Error("run `make cases`")
	}
}
