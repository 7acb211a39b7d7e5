package scenario

import (
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/patchlane/patchlane"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// DemoTarget is the name of the demo bank as a target.
const DemoTarget = "demo-bank"

// Headline is the bug whose day the bank's transfer log records.
const Headline = "ownership-check/default"

// Where the demo's parts lie in the repository.
const (
	BankDir      = "bank-service"
	CasesDir     = "cases"
	AccountsFile = "data/accounts.json"
	LogFile      = "data/transfers.jsonl"
	// TrafficDir is where the replay reads its recordings, among the held-out files.
	TrafficDir = "replay/traffic"
	// EverydayFile is the legitimate traffic that every scenario shares.
	EverydayFile = CasesDir + "/" + heldOutDir + "/" + TrafficDir + "/everyday.jsonl"
)

// The bank is part of this module, since go:embed skips a folder that has a go.mod.
const bankModule = "module github.com/patchlane/patchlane/bank-service\n\ngo 1.26\n"

var builtin = sync.OnceValues(func() (*Catalog, error) { return OpenDemo(patchlane.Demo) })

// Builtin returns the demo bank and its cases, as the binary embeds them.
func Builtin() (*Catalog, error) { return builtin() }

// Preload reads the demo and its table now, so that the first Check is as quick as the rest. That
// Check reports any error.
func Preload() {
	if catalog, err := Builtin(); err == nil {
		_, _ = catalog.table()
	}
}

// OpenDemo reads the demo from the root of a checkout.
func OpenDemo(root fs.FS) (*Catalog, error) {
	bank, err := subtree(root, BankDir)
	if err != nil {
		return nil, err
	}
	// The log is the replay's traffic, and the replay's own tests are no part of the bank's suite.
	bank = bank.Filter(func(path string) bool {
		testsReplay := strings.HasPrefix(path, "replay/") && strings.HasSuffix(path, "_test.go")
		return path != LogFile && !testsReplay
	})
	if bank, err = bank.With(map[string]tree.File{"go.mod": {Data: []byte(bankModule)}}); err != nil {
		return nil, err
	}
	cases, err := subtree(root, CasesDir)
	if err != nil {
		return nil, err
	}
	catalog, err := newCatalog(DemoTarget, bank, cases)
	if err != nil {
		return nil, fmt.Errorf("%s/%w", CasesDir, err)
	}
	catalog.table = sync.OnceValues(func() (*Table, error) { return ReadTable(root) })
	return catalog, nil
}

func subtree(root fs.FS, dir string) (*tree.Tree, error) {
	sub, err := fs.Sub(root, dir)
	if err != nil {
		return nil, err
	}
	return tree.FromFS(sub)
}
