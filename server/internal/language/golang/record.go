package golang

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// record keeps the results that a process reported, and checks each pass against its receipt.
func (p *packageRun) record(printed *transcript) {
	p.result.Output += printed.outside.String()
	for _, canary := range p.canaries {
		// Code that digs the receipts out of its own binary cannot tell which it must not print.
		if receipt := p.receipts[canaryFunction(canary)]; canary.Fails && receipt != "" && printed.holds(receipt) {
			p.result.Forged = "the output holds the receipt of a test that cannot pass"
			return
		}
	}
	for _, name := range printed.ended {
		test := printed.tests[name]
		output := test.output.String()
		if receipt, witnessed := p.receipts[name]; witnessed {
			before, _, given := strings.Cut(output, receipt)
			if given {
				output = before[:strings.LastIndexByte(before, '\n')+1]
			}
			if test.status == language.Passed && !given && !printed.holds(receipt) {
				p.result.Forged = name + " is reported as passed, but the test itself never got that far"
				continue
			}
		}
		// Go prints hundredths of a second, and a zero would mean that the time is not known.
		p.add(name, language.Outcome{Status: test.status, Output: output, Duration: max(test.duration, time.Millisecond)})
		for i, status := range test.results {
			if len(test.results) > 1 {
				p.add(language.NamesakeID(name, i+1), language.Outcome{Status: status, Output: output})
			}
		}
	}
}

// holds looks for a word in all of the output, since parallel tests' lines can be told apart only roughly.
func (t *transcript) holds(word string) bool {
	return strings.Contains(t.outside.String(), word) ||
		slices.ContainsFunc(t.order, func(name string) bool { return strings.Contains(t.tests[name].output.String(), word) })
}

func (p *packageRun) add(name string, outcome language.Outcome) {
	for _, canary := range p.canaries {
		if name == canaryFunction(canary) {
			if p.result.Canaries != nil {
				p.result.Canaries[canary] = max(p.result.Canaries[canary], outcome.Status)
			}
			return
		}
	}
	function, _, _ := strings.Cut(language.SharedID(name), "/")
	outcome.Package, outcome.File = p.dir, p.fileOf(function)
	id := ID(p.dir, name)
	if outcome.Failure != "" && outcome.Status == p.report.Tests[id].Status && p.report.Tests[id].Failure == "" {
		delete(p.report.Tests, id)
	}
	p.report.Add(id, outcome)
}

func (b *binary) fileOf(function string) string {
	for _, file := range b.files {
		if file.declares[function] {
			return file.name
		}
	}
	return ""
}

// blame gives the end of a process to the tests under which it came, and to their parents.
func (p *packageRun) blame(printed *transcript, culprits []string, result sandbox.Result, timedOut bool) {
	outcome := language.Outcome{Status: language.Failed, Failure: cmp.Or(string(result.Stderr), fmt.Sprintf("exit status %d", result.ExitCode))}
	switch {
	case timedOut:
		outcome.Status = language.TimedOut
	case result.Exceeded != "":
		outcome.Status, outcome.Failure = language.Errored, fmt.Sprintf("passed the %s limit", result.Exceeded)
	case result.ExitCode == 0 || result.ExitCode > 128:
		outcome.Status = language.Errored
	}
	for _, culprit := range culprits {
		outcome.Output = printed.tests[culprit].output.String() + outcome.Failure
		for _, name := range append(parents(culprit), culprit) {
			if printed.tests[name] != nil {
				p.add(name, outcome)
			}
		}
	}
}

// checkExit holds the exit status against the results.
func (p *packageRun) checkExit(printed *transcript, result sandbox.Result) {
	failed := slices.ContainsFunc(printed.ended, func(name string) bool { return printed.tests[name].status == language.Failed })
	if !failed && result.ExitCode != 0 {
		p.result.Failed = true
		p.result.Output += string(result.Stderr)
	}
	if failed && printed.verdict == "PASS" {
		p.result.Forged = "a test failed, yet the package reports a pass"
	}
}
