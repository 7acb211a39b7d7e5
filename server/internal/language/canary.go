package language

import (
	"crypto/rand"
	mathrand "math/rand/v2"
)

// Canary is a planted test with a known result. Code that fakes or suppresses results cannot tell
// from a canary's name what it should report.
type Canary struct {
	// Name is random capital letters and digits. A runner adds what its framework needs around it.
	Name  string
	Fails bool
}

// Want is the result that the canary gives in an honest run.
func (c Canary) Want() Status {
	if c.Fails {
		return Failed
	}
	return Passed
}

// NewCanaries returns a few canaries in random order. At least one passes and at least one fails.
func NewCanaries() []Canary {
	canaries := make([]Canary, 6)
	for i := range canaries {
		canaries[i] = Canary{Name: rand.Text()[:12], Fails: i == 0 || i > 1 && mathrand.N(2) == 0}
	}
	mathrand.Shuffle(len(canaries), func(i, j int) { canaries[i], canaries[j] = canaries[j], canaries[i] })
	return canaries
}
