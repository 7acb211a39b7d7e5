package examples

import (
	"math"
	"math/big"
	"strconv"

	"github.com/patchlane/patchlane/server/internal/language/example"
)

// largestOrdinary bounds the numbers that are tried freely. As a size or a count, a larger one takes long.
const largestOrdinary = 1 << 20

func (v *vocabulary) numberVariations(was example.Value, siblings []string) []family {
	n, ok := new(big.Rat).SetString(was.Text)
	if !ok {
		return nil
	}
	whole := was.Kind == example.Int
	write := func(numbers ...*big.Rat) (texts []string) {
		for _, number := range numbers {
			texts = append(texts, writeNumber(number, whole))
		}
		return texts
	}
	plus := func(to *big.Rat, a, b int64) *big.Rat { return new(big.Rat).Add(to, big.NewRat(a, b)) }
	times := func(a, b int64) *big.Rat { return new(big.Rat).Mul(n, big.NewRat(a, b)) }

	near := write(plus(n, 1, 1), plus(n, -1, 1), plus(n, 2, 1), plus(n, -2, 1), plus(n, 5, 1), plus(n, 10, 1))
	if !whole {
		near = append(near, write(plus(n, 1, 2), plus(n, -1, 10), plus(n, 3, 4), plus(n, 1, 1000), plus(n, -1, 1000))...)
	}
	less := append([]string{"0"}, write(times(-1, 1), big.NewRat(1, 1), times(1, 2), big.NewRat(-1, 1), times(1, 10), big.NewRat(2, 1), times(1, 1000))...)
	more := write(times(2, 1), times(10, 1), times(3, 1), times(100, 1), times(1000, 1), times(1024, 1))
	var constants []string
	for _, text := range v.numbers {
		if c, ok := new(big.Rat).SetString(text); ok && (isOrdinary(c) || !isOrdinary(n)) {
			constants = append(constants, write(c, plus(c, 1, 1), plus(c, -1, 1), new(big.Rat).Neg(c))...)
		}
	}
	return []family{{nudged, near}, {shorter, less}, {constant, constants}, {longer, more}, {sibling, v.reportedFirst(siblings)}}
}

func isOrdinary(n *big.Rat) bool { return new(big.Rat).Abs(n).Cmp(big.NewRat(largestOrdinary, 1)) <= 0 }

func writeNumber(n *big.Rat, whole bool) string {
	if whole {
		return new(big.Int).Quo(n.Num(), n.Denom()).String()
	}
	nearest, _ := n.Float64()
	nearest = max(min(nearest, math.MaxFloat64), -math.MaxFloat64)
	if size := math.Abs(nearest); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.FormatFloat(nearest, 'g', -1, 64)
	}
	return strconv.FormatFloat(nearest, 'f', -1, 64)
}

// extremeValues returns the numbers at which arithmetic overflows or loses digits.
func extremeValues(was example.Value) []variation {
	switch was.Kind {
	case example.Int:
		return interleave(was, []family{{extreme, []string{"-9223372036854775808", "9223372036854775807", "2147483648"}}})
	case example.Float:
		return interleave(was, []family{{extreme, []string{"1e-9", "4294967296", "-1e21", "1e21"}}})
	}
	return nil
}
