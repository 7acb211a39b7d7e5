//go:build live

package chalk

import (
	"os"
	"testing"
)

// TestLive leaves a dataset of three rows and an evaluation in the account that the CHALK_ variables name.
func TestLive(t *testing.T) { wantScores(t, FromEnv(os.Getenv), sampleScores...) }
