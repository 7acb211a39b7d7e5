package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/cmd/patchlane/internal/screen"
)

// canAsk reports whether a person sees the output and can answer.
func canAsk(cmd *cobra.Command) bool {
	return !wantsJSON(cmd) && screen.IsTerminal(cmd.InOrStdin()) && screen.IsTerminal(cmd.OutOrStdout())
}

// ask repeats a question until the answer is one of the choices or its first letter. An empty
// answer, or the end of input, is the last choice.
func ask(ctx context.Context, cmd *cobra.Command, question string, choices ...string) (string, error) {
	input := bufio.NewReader(cmd.InOrStdin())
	for {
		stdout(cmd).Prompt(question)
		line, err := interruptible(ctx, func() (string, error) { return input.ReadString('\n') })
		if err != nil {
			stdout(cmd).Line()
			if !errors.Is(err, io.EOF) {
				return "", err
			}
			line = ""
		}
		answer := strings.ToLower(strings.TrimSpace(line))
		if answer == "" {
			return choices[len(choices)-1], nil
		}
		if i := slices.IndexFunc(choices, func(choice string) bool { return answer == choice || answer == choice[:1] }); i >= 0 {
			return choices[i], nil
		}
	}
}

// interruptible gives up on a blocked read when ctx ends.
func interruptible[T any](ctx context.Context, read func() (T, error)) (T, error) {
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
