// Package units is the project that the manual's guides work on. It has one bug: Parse refuses fractions.
package units

import (
	"strconv"
	"strings"
)

// Parse reads a count such as "12", "3k" or "1.5m".
func Parse(s string) (int, error) {
	if number, ok := strings.CutSuffix(s, "k"); ok {
		n, err := strconv.Atoi(number)
		return n * 1000, err
	}
	if number, ok := strings.CutSuffix(s, "m"); ok {
		n, err := strconv.Atoi(number)
		return n * 1000000, err
	}
	return strconv.Atoi(s)
}
