package fraudlog

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/patchlane/patchlane/server/internal/input"
)

// maxCents is the contract's bound on one transaction.
const maxCents = 100_000_000_000_000

var (
	// writtenAmount matches "($1,250.00)" and "12,30 EUR-". Its groups are: (, sign, currency, sign, digits, currency, sign, ).
	writtenAmount = regexp.MustCompile(`^(\(?)([-+]?)([A-Z]{0,2}\p{Sc}|[A-Z]{3})? ?([-+]?)([0-9.,][0-9.,' ]*?) ?(\p{Sc}|[A-Z]{3})?(-?)(\)?)$`)
	// groupedDigits allows groups of two before the last, as India writes them.
	groupedDigits = regexp.MustCompile(`^(?:\d*|[1-9]\d{0,2}(?:[.,' ]\d{2,3})*[.,' ]\d{3})$`)
	scientific    = regexp.MustCompile(`^-?\d(?:\.(\d+))?[eE]([-+]?\d+)$`)
	shortExponent = regexp.MustCompile(`^[^eE]{1,40}([eE][-+]?\d{1,2})?$`)
)

// amounts reads money exactly, and learns a file's decimal mark from the values that show it.
type amounts struct {
	major bool
	mark  byte
}

// currencyMarks returns the signs and codes that stand beside an amount.
func currencyMarks(written string) []string {
	if !strings.ContainsFunc(written, func(r rune) bool { return r > '9' || r == '$' }) {
		return nil
	}
	parts := writtenAmount.FindStringSubmatch(input.Typography.Replace(written))
	if parts == nil {
		return nil
	}
	return strings.Fields(parts[3] + " " + parts[6])
}

// cents returns an amount in its currency's minor unit, which has so many decimal places.
func (a *amounts) cents(c cell, places int) (int64, error) {
	if whole, err := strconv.ParseInt(c.text, 10, 64); err == nil && !a.major && -maxCents <= whole && whole <= maxCents {
		return whole, nil
	}
	plain := c.text
	if parts := scientific.FindStringSubmatch(plain); parts != nil && !c.number {
		// A spreadsheet rounds what it writes this way, so the digits must reach down to the cent.
		if decimals := len(parts[1]) - input.Atoi(parts[2]); decimals < 0 || a.major && decimals < places {
			return 0, fmt.Errorf("the amount %.40q may have been rounded by a spreadsheet: export the column as plain numbers", plain)
		}
	} else if !c.number {
		var err error
		if plain, err = a.plain(c.text, places); err != nil {
			return 0, err
		}
	}
	value := new(big.Rat)
	if !shortExponent.MatchString(plain) {
		return 0, fmt.Errorf("the amount %.40q is too large", c.text)
	}
	if _, ok := value.SetString(plain); !ok {
		return 0, fmt.Errorf("%.40q is not an amount", c.text)
	}
	if a.major {
		value.Mul(value, big.NewRat(int64(math.Pow10(places)), 1))
	}
	switch {
	case value.Num().CmpAbs(big.NewInt(maxCents)) > 0 && value.IsInt():
		return 0, fmt.Errorf("the amount %.40q is too large", c.text)
	case value.IsInt():
		return value.Num().Int64(), nil
	case a.major:
		return 0, fmt.Errorf("the amount %.40q has more than the %d decimal places of its currency", c.text, places)
	}
	return 0, fmt.Errorf("the amount %.40q is not a whole number of cents: if the column is in major units, set log.amount_unit (--amount-unit) to major", c.text)
}

// plain rewrites an amount as people write it, such as "($1,250.00)", as "-1250.00".
func (a *amounts) plain(written string, places int) (string, error) {
	parts := writtenAmount.FindStringSubmatch(input.Typography.Replace(written))
	if parts == nil || len(parts[1]) != len(parts[8]) || len(parts[1]+parts[2]+parts[4]+parts[7]) > 1 {
		return "", fmt.Errorf("%.40q is not an amount", written)
	}
	if !a.major && places > 0 && strings.ContainsFunc(written, func(r rune) bool { return unicode.Is(unicode.Sc, r) }) {
		return "", fmt.Errorf("the amount %.40q has a currency sign in a column of cents: if the column is in major units, set log.amount_unit (--amount-unit) to major", written)
	}
	digits := parts[5]
	mark, err := a.markOf(digits, !a.major || places == 0)
	if err != nil {
		return "", err
	}
	whole, fraction, _ := strings.Cut(digits, string(mark))
	if !groupedDigits.MatchString(whole) || strings.Trim(fraction, "0123456789") != "" || whole+fraction == "" {
		return "", fmt.Errorf("%.40q is not an amount with %q as the decimal mark", written, mark)
	}
	if strings.ContainsAny(digits, ".,") {
		a.mark = mark
	}
	sign := ""
	if strings.ContainsAny(parts[1]+parts[2]+parts[4]+parts[7], "(-") {
		sign = "-"
	}
	return sign + "0" + fold(whole) + "." + fraction + "0", nil
}

// markOf says which of "." and "," is the decimal mark in a value.
func (a *amounts) markOf(digits string, whole bool) (byte, error) {
	last := strings.LastIndexAny(digits, ".,")
	if a.mark != 0 {
		return a.mark, nil
	}
	if last < 0 {
		return '.', nil
	}
	mark := digits[last]
	other := '.' + ',' - mark
	switch {
	case strings.IndexByte(digits, mark) < last:
		return other, nil
	case strings.ContainsAny(digits[:last], ".,' ") || !groupedDigits.MatchString(digits):
		return mark, nil
	case whole && !strings.HasSuffix(digits, "000"):
		// Cents and yen are whole, so the mark can only group them.
		return other, nil
	}
	return 0, &input.AmbiguousError{Message: fmt.Sprintf(
		"in the amount %q, %q may mark thousands or decimals: set log.decimal_mark (--decimal-mark)", digits, mark)}
}
