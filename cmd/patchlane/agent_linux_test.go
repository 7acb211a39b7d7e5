package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/patchlane/patchlane/internal/needs"
)

func TestAnAgentIsShownTheNeighbourThatItsFixMisses(t *testing.T) {
	playAgent(t, "fix-a-bug.js", "PATCHLANE_EXAMPLES=")
}

func TestAnAgentMeetsTheServersLimits(t *testing.T) { playAgent(t, "limits.js") }

// playAgent runs a script of tools/agents, which drives "patchlane mcp" with the official client.
func playAgent(t *testing.T, script string, env ...string) {
	t.Parallel()
	agents, _ := filepath.Abs("../../tools/agents")
	if _, err := os.Stat(filepath.Join(agents, "node_modules/@modelcontextprotocol/sdk")); err != nil {
		needs.Skip(t, `run "make tools/agents/node_modules"`)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	node := exec.CommandContext(ctx, needs.Program(t, "node"), filepath.Join(agents, script))
	node.Dir, node.Env, node.Stdout, node.Stderr = t.TempDir(), append(environment(t), env...), t.Output(), t.Output()
	node.WaitDelay = 30 * time.Second
	if err := node.Run(); err != nil {
		t.Fatal(err)
	}
}
