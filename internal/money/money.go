// Package money owns amounts: each has a currency and counts that currency's minor unit, and no sum
// crosses currencies.
package money

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bojanz/currency"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// USD is the currency of an amount that names none.
const USD = "USD"

// Digits returns the decimal places of a currency's minor unit, or false if ISO 4217 has no such code.
func Digits(code string) (int, bool) {
	digits, ok := currency.GetDigits(cmp.Or(code, USD))
	return int(digits), ok
}

// New returns so many of a currency's minor unit.
func New(minorUnits int64, code string) *pb.Money {
	digits, ok := Digits(code)
	if !ok { // It was withdrawn after the amount was stored.
		digits = 2
	}
	return &pb.Money{Currency: cmp.Or(code, USD), MinorUnits: minorUnits, Digits: int32(digits)}
}

// Of returns what a transaction moved.
func Of(t *pb.Transaction) *pb.Money { return New(t.GetAmountCents(), t.GetCurrency()) }

// Add counts a transaction into totals, which have one sum for each currency, in the order of their codes.
func Add(totals []*pb.Money, t *pb.Transaction) []*pb.Money {
	i, found := slices.BinarySearchFunc(totals, cmp.Or(t.GetCurrency(), USD), func(total *pb.Money, code string) int {
		return strings.Compare(total.GetCurrency(), code)
	})
	if !found {
		return slices.Insert(totals, i, Of(t))
	}
	totals[i].MinorUnits += t.GetAmountCents()
	return totals
}

// Single returns the minor units of totals that are in one currency, and zero for several.
func Single(totals []*pb.Money) int64 {
	if len(totals) != 1 {
		return 0
	}
	return totals[0].GetMinorUnits()
}

// Decimal writes an amount in major units, for a program to read: "-7546.00".
func Decimal(amount *pb.Money) string {
	sign, whole, fraction := split(amount)
	return sign + whole + fraction
}

// Format writes amounts for a person: "$7,546.00", or "EUR 100.00 and JPY 5,000". None is no dollars.
func Format(amounts ...*pb.Money) string {
	switch len(amounts) {
	case 0:
		return Format(New(0, USD))
	case 1:
		return formatOne(amounts[0])
	case 2:
		return formatOne(amounts[0]) + " and " + formatOne(amounts[1])
	}
	return formatOne(amounts[0]) + ", " + Format(amounts[1:]...)
}

func formatOne(amount *pb.Money) string {
	sign, whole, fraction := split(amount)
	for i := len(whole) - 3; i > 0; i -= 3 {
		whole = whole[:i] + "," + whole[i:]
	}
	if amount.GetCurrency() == USD {
		return sign + "$" + whole + fraction
	}
	return amount.GetCurrency() + " " + sign + whole + fraction
}

func split(amount *pb.Money) (sign, whole, fraction string) {
	size, places := uint64(amount.GetMinorUnits()), int(amount.GetDigits())
	if amount.GetMinorUnits() < 0 {
		sign, size = "-", -size
	}
	digits := fmt.Sprintf("%0*d", places+1, size)
	if places == 0 {
		return sign, digits, ""
	}
	return sign, digits[:len(digits)-places], "." + digits[len(digits)-places:]
}
