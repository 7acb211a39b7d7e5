// Command gencases rewrites the demo's generated files: the everyday traffic, the table of
// combinations with its alerts, and the bank's transfer log. Run it from the repository's root.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/patchlane/patchlane/bank-service/replay"
	"github.com/patchlane/patchlane/server/internal/sandbox/bwrap"
	"github.com/patchlane/patchlane/server/internal/sandbox/bwraptest"
	"github.com/patchlane/patchlane/server/internal/scenario"
	"github.com/patchlane/patchlane/server/internal/scenario/survey"
)

func main() {
	confirm := flag.Int("confirm", 24, "how many rows to confirm with real builds")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := generate(ctx, *confirm)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func generate(ctx context.Context, confirm int) error {
	if err := writeEveryday(); err != nil {
		return err
	}
	catalog, err := scenario.OpenDemo(os.DirFS("."))
	if err != nil {
		return err
	}
	provider, err := bwrap.New(bwrap.Options{CacheDir: bwraptest.CacheDir()})
	if err != nil {
		return err
	}
	surveyor, err := survey.New(ctx, provider, catalog, func(line string) { log.Print(line) })
	if err != nil {
		return err
	}

	combinations := catalog.Combinations()
	log.Printf("running %d combinations", len(combinations))
	seen, err := surveyor.Shared(ctx, combinations)
	if err != nil {
		return err
	}
	table := &scenario.Table{Inputs: catalog.InputsDigest(), Rows: map[string]scenario.Row{}}
	refused := 0
	var transferLog []byte
	for i, bugs := range combinations {
		row, err := surveyor.Judge(bugs, seen[i])
		if err != nil {
			return err
		}
		if table.Rows[bugs.String()] = row; row.Refusal != "" {
			refused++
		}
		if bugs.String() == scenario.Headline {
			if transferLog, err = surveyor.TransferLog(bugs[0].Case, seen[i]); err != nil {
				return err
			}
		}
	}

	log.Printf("%d allowed, %d refused; confirming %d with real builds", len(combinations)-refused, refused, confirm)
	sample := survey.Sample(combinations, confirm, 1)
	if seen, err = surveyor.Real(ctx, sample); err != nil {
		return err
	}
	if err := surveyor.Confirm(table, sample, seen); err != nil {
		return err
	}
	files, err := table.Encode(combinations)
	if err != nil {
		return err
	}
	files[filepath.Join(scenario.BankDir, scenario.LogFile)] = transferLog
	for name, data := range files {
		if err := os.WriteFile(name, data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func writeEveryday() error {
	accounts, err := replay.ReadAccounts(filepath.Join(scenario.BankDir, scenario.AccountsFile))
	if err != nil {
		return fmt.Errorf("run this from the repository's root: %w", err)
	}
	everyday, err := survey.Everyday(accounts)
	if err != nil {
		return err
	}
	return os.WriteFile(scenario.EverydayFile, everyday, 0o644)
}
