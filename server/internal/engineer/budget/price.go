package budget

import (
	"errors"
	"math"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// Price is what a model costs, in US dollars for a million tokens. A nil Price is unknown, which is
// not the same as free.
type Price struct {
	Input  *float64 `yaml:"input"`
	Output *float64 `yaml:"output"`
	// CacheRead defaults to Input.
	CacheRead *float64 `yaml:"cache_read"`
	// CacheWrite defaults to a quarter more than Input, as Anthropic charges.
	CacheWrite *float64 `yaml:"cache_write"`
}

// Usage is the tokens of one or more requests. No token is in two fields.
type Usage struct {
	Input, CacheRead, CacheWrite, Output int64
}

// Since returns what a running total has grown by.
func (u Usage) Since(earlier Usage) Usage {
	return Usage{u.Input - earlier.Input, u.CacheRead - earlier.CacheRead, u.CacheWrite - earlier.CacheWrite, u.Output - earlier.Output}
}

// Validate refuses a price that would count some tokens as free by accident.
func (p *Price) Validate() error {
	if p == nil {
		return nil
	}
	if p.Input == nil || p.Output == nil {
		return errors.New("a price needs both input and output")
	}
	for _, rate := range []*float64{p.Input, p.Output, p.CacheRead, p.CacheWrite} {
		if rate != nil && !isAmount(*rate) {
			return errors.New("a price must be zero or a positive number")
		}
	}
	return nil
}

// Spend prices some usage. An endpoint cannot win budget back by reporting a negative count.
func (p *Price) Spend(u Usage) *pb.Spend {
	u = Usage{sane(u.Input), sane(u.CacheRead), sane(u.CacheWrite), sane(u.Output)}
	spend := &pb.Spend{
		InputTokens:       u.Input + u.CacheRead + u.CacheWrite,
		CachedInputTokens: u.CacheRead,
		OutputTokens:      u.Output,
		CostUnknown:       p == nil,
	}
	if p != nil {
		micros := float64(u.Input)**p.Input + float64(u.Output)**p.Output +
			float64(u.CacheRead)*rateOr(p.CacheRead, *p.Input) + float64(u.CacheWrite)*rateOr(p.CacheWrite, 1.25**p.Input)
		spend.CostMicros = int64(math.Ceil(micros))
	}
	return spend
}

func sane(tokens int64) int64 { return min(max(tokens, 0), math.MaxInt32) }

func rateOr(rate *float64, fallback float64) float64 {
	if rate == nil {
		return fallback
	}
	return *rate
}
