package targettest

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Padding returns txtar text for this many seeded files of 3 KiB, which compress about as source does.
// No test runner looks at them.
func Padding(files int) string {
	var archive strings.Builder
	random := rand.New(rand.NewPCG(1, 2))
	for i := range files {
		fmt.Fprintf(&archive, "-- web/part%d/file%d.ts --\n", i/50, i)
		for range 60 {
			fmt.Fprintf(&archive, "export const value%d = compute(input%d, %d); // note\n", random.IntN(999), random.IntN(99), random.IntN(9999))
		}
	}
	return archive.String()
}
