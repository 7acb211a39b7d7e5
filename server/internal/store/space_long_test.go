//go:build long

package store_test

import "testing"

func TestAHundredCommitsOfTwentyMegabytes(t *testing.T) { wantCheapCommits(t, 2000, 100) }
