package reproducer

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

func (b *Built) runCommand(ctx context.Context, options Options) (Run, error) {
	command := b.bug.GetCommand()
	result, err := b.Exec(ctx, sandbox.Command{Args: command.GetRun(), Timeout: options.Timeout}, options.Patience)
	if err != nil {
		return Run{}, err
	}
	output := string(result.Stderr) + "\n" + string(result.Stdout)
	run := Run{Output: output, Duration: result.Duration, commands: []language.Command{{Args: command.GetRun(), Result: result}}}
	failure, failed, err := findFailure(output, command.GetFailurePattern())
	switch status := result.ExitCode; {
	case err != nil:
		run.trouble = err.Error()
	case b.ranAway(result.Exceeded, output):
		run.Unfinished = []string{"the command"}
	case failed:
		run.failures, run.Summary = []signature{failure}, "the command ended in "+failure.identity
		run.RacedTheClock = measure.SaysLate(output)
	case result.Exceeded == sandbox.LimitTime:
		run.Unfinished = []string{"the command"}
	case result.Exceeded != "":
		run.trouble = fmt.Sprintf("the command passed the sandbox's %s limit", result.Exceeded)
	case status == 0 || slices.Contains(command.GetGreenExitCodes(), int32(status)):
	case status > 125:
		run.trouble = fmt.Sprintf("the command was killed or could not start (status %d), with no failure that the finding recognises", status)
	default:
		run.Undecided = true
		run.trouble = fmt.Sprintf("the command exited with status %d and no failure that the finding recognises; "+
			"if a fixed program should end so, list the status under green_exit_codes", status)
	}
	return run, nil
}

// findFailure looks for the finding's own pattern, and then for a crash. A crash that does not
// match the pattern keeps an identity of its own.
func findFailure(output, pattern string) (signature, bool, error) {
	crash, crashed := findCrash(output)
	if pattern == "" {
		return crash, crashed, nil
	}
	rule, err := regexp.Compile(pattern)
	if err != nil {
		return signature{}, false, fmt.Errorf("failure_pattern is not valid: %w", err)
	}
	if rule.MatchString("") {
		return signature{}, false, fmt.Errorf("failure_pattern %q matches any output", pattern)
	}
	match := rule.FindString(output)
	switch {
	case match == "" && crashed:
		return signature{identity: unmatched + crash.identity, site: unmatched + crash.site}, true, nil
	case match == "" || crashed:
		return crash, crashed, nil
	}
	return signature{identity: digest([]string{normalise(match)}), site: digest([]string{pattern})}, true, nil
}

// unmatched starts the identity of a failure that is not the one that the finding describes.
const unmatched = "not as the finding says: "
