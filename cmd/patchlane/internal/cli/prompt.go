package cli

import (
	"bufio"
	"context"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
)

// CanAsk reports whether a person sees the output and can answer.
func CanAsk(cmd *cobra.Command) bool {
	return !WantsJSON(cmd) && screen.IsTerminal(cmd.InOrStdin()) && screen.IsTerminal(cmd.OutOrStdout())
}

// typedLines is standard input's one reader, so a question that was withdrawn takes no later answer.
var typedLines = sync.OnceValue(func() <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for input := bufio.NewScanner(os.Stdin); input.Scan(); {
			lines <- input.Text()
		}
	}()
	return lines
})

// Ask repeats a question until the answer is one of the choices or its first letter. A stray Enter
// is no answer, and the end of input is the last choice. With no choices, any line will do.
func Ask(ctx context.Context, cmd *cobra.Command, question string, choices ...string) (string, error) {
	for {
		Stdout(cmd).Prompt(question)
		select {
		case <-ctx.Done():
			Stdout(cmd).Line()
			return "", ctx.Err()
		case line, open := <-typedLines():
			if len(choices) == 0 {
				return line, nil
			}
			if !open {
				Stdout(cmd).Line()
				return choices[len(choices)-1], nil
			}
			answer := strings.ToLower(strings.TrimSpace(line))
			for _, choice := range choices {
				if answer == choice || answer == choice[:1] {
					return choice, nil
				}
			}
		}
	}
}

// Interruptible gives up on a blocked read when ctx ends.
func Interruptible[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}
