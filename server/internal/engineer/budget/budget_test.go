package budget_test

import (
	"math"
	"testing"

	"github.com/patchlane/patchlane/server/internal/engineer/budget"
)

func TestPrices(t *testing.T) {
	usage := budget.Usage{Input: 1000, CacheRead: 2000, CacheWrite: 400, Output: 100}
	for name, c := range map[string]struct {
		price  *budget.Price
		micros int64
	}{
		"unknown":  {nil, 0},
		"free":     {&budget.Price{Input: new(0.0), Output: new(0.0)}, 0},
		"defaults": {&budget.Price{Input: new(3.0), Output: new(15.0)}, 3000 + 6000 + 1500 + 1500},
		"in full":  {&budget.Price{Input: new(3.0), Output: new(15.0), CacheRead: new(0.5), CacheWrite: new(6.0)}, 3000 + 1000 + 2400 + 1500},
	} {
		spend := c.price.Spend(usage)
		if spend.GetCostMicros() != c.micros || spend.GetCostUnknown() != (c.price == nil) || spend.GetInputTokens() != 3400 {
			t.Errorf("%s: %v", name, spend)
		}
	}
}

func TestAnEndpointCannotWinBudgetBack(t *testing.T) {
	price := &budget.Price{Input: new(3.0), Output: new(15.0)}
	for _, usage := range []budget.Usage{{Input: -5, Output: -5}, {Input: math.MaxInt64, CacheRead: math.MaxInt64, Output: math.MaxInt64}} {
		if spend := price.Spend(usage); spend.GetInputTokens() < 0 || spend.GetOutputTokens() < 0 || spend.GetCostMicros() < 0 {
			t.Errorf("%+v gave %v", usage, spend)
		}
	}
}
