package output

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func sift(random *rand.Rand, printed string) string {
	var kept bytes.Buffer
	sieve := NewSieve(&kept, func(line []byte) bool { return bytes.Contains(line, []byte("result")) })
	for chunk := range slices.Chunk([]byte(printed), 1+random.IntN(32<<10)) {
		_, _ = sieve.Write(chunk)
	}
	sieve.Flush()
	return kept.String()
}

func TestASieveKeepsEveryWantedLineInOrderAndLittleElse(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		var printed strings.Builder
		var wanted []string
		for i := range 200 {
			noise := strings.Repeat("x", random.IntN(1<<(i%2*4+random.IntN(18))))
			if i%2 == 0 {
				noise = strings.ReplaceAll(noise, "xxxxxxxx", "a line\n")
			}
			wanted = append(wanted, fmt.Sprintf("result %d %s.\n", i, strings.Repeat("y", i/199*300_000)))
			printed.WriteString(noise + strings.Repeat("\n", random.IntN(2)) + wanted[i])
		}
		kept := sift(random, printed.String()+"the end")
		rest := kept
		for _, line := range wanted {
			var found bool
			if _, rest, found = strings.Cut(rest, line); !found {
				t.Fatalf("seed %d: %.20q is missing", seed, line)
			}
		}
		if rest != "the end" || len(kept) > 4<<20 {
			t.Errorf("seed %d: kept %d of %d bytes, ending with %.20q", seed, len(kept), printed.Len(), rest)
		}
	}
}

func TestASieveLeavesUsualOutputAsItIs(t *testing.T) {
	printed := strings.Repeat(strings.Repeat("a log line\n", 5000)+"result\n", 4) + "no line feed"
	if sift(rand.New(rand.NewPCG(1, 0)), printed) != printed {
		t.Error("the output changed")
	}
}
