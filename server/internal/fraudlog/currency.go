package fraudlog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"

	iso "github.com/bojanz/currency"
	"golang.org/x/text/currency"

	"github.com/patchlane/patchlane/internal/money"
)

// usualCurrency is what a sign that many currencies share means where nothing else names one.
var usualCurrency = map[string]string{"$": money.USD, "£": "GBP"}

// currenciesOf lists the codes that a log may mean by a code, an ISO number or a sign.
var currenciesOf = sync.OnceValue(func() map[string][]string {
	meanings := map[string][]string{"US$": {money.USD}}
	for _, code := range slices.Sorted(slices.Values(iso.GetCurrencyCodes())) {
		number, _ := iso.GetNumericCode(code)
		sign, _ := iso.GetSymbol(code, iso.NewLocale("en"))
		spellings := []string{code, number, strings.TrimLeft(number, "0"), sign}
		if unit, err := currency.ParseISO(code); err == nil {
			spellings = append(spellings, fmt.Sprint(currency.NarrowSymbol(unit)))
		}
		for _, spelling := range spellings {
			if spelling = strings.ToUpper(spelling); !slices.Contains(meanings[spelling], code) {
				meanings[spelling] = append(meanings[spelling], code)
			}
		}
	}
	return meanings
})

// currencyOf reads a row's currency from its column and from what is written beside its amount, and
// falls back on the declared one. It is empty if nothing names one, which means dollars.
func (s *spelling) currencyOf(r *row) (string, error) {
	column := r.cells[slotCurrency]
	written := currencyMarks(r.cells[slotAmount].text)
	if column.text != "" {
		written = append(written, column.text)
	}
	if len(written) == 0 {
		if column.rank > 0 && s.currency == "" {
			return "", fmt.Errorf("currency is empty: %s", declareCurrency)
		}
		return s.currency, nil
	}
	possible, err := currenciesNamed(written)
	switch usual := usualCurrency[written[0]]; {
	case err != nil:
		return "", err
	case len(possible) == 1:
		return possible[0], nil
	case slices.Contains(possible, s.currency):
		return s.currency, nil
	case slices.Contains(possible, usual):
		return usual, nil
	}
	return "", fmt.Errorf("%q may be %s: add a currency column, or %s", written[0], strings.Join(possible, " or "), declareCurrency)
}

const declareCurrency = "set log.currency (--currency)"

// currenciesNamed returns the codes that fit everything written.
func currenciesNamed(written []string) (possible []string, err error) {
	for _, spelling := range written {
		meanings := currenciesOf()[strings.ToUpper(spelling)]
		if len(meanings) == 0 {
			return nil, fmt.Errorf("the currency %.20q is not an ISO 4217 code such as EUR", spelling)
		}
		if possible != nil {
			meanings = slices.DeleteFunc(slices.Clone(meanings), func(code string) bool { return !slices.Contains(possible, code) })
		}
		if possible = meanings; len(possible) == 0 {
			return nil, fmt.Errorf("the row names two currencies, %.20q and %.20q", written[0], spelling)
		}
	}
	return possible, nil
}

// oneCurrency holds a rule whose threshold names no currency to a single one: the declared currency,
// or else the first that the rule meets.
type oneCurrency struct{ code string }

func (o *oneCurrency) check(t *transfer) error {
	if o.code = cmp.Or(o.code, t.code()); o.code == t.code() {
		return nil
	}
	return fmt.Errorf(`it compares amounts with a number, but the log has both %s and %s: say which is meant, by adding transfer.currency == %q`,
		o.code, t.code(), o.code)
}

// declaredCurrency is log.currency, or else the one in which the amount's column ends, as "Betrag (EUR)" does.
func declaredCurrency(format LogFormat) string {
	if format.Currency != "" {
		return strings.ToUpper(strings.TrimSpace(format.Currency))
	}
	words := strings.FieldsFunc(format.Columns["amount_cents"], func(r rune) bool { return !unicode.IsLetter(r) && !unicode.Is(unicode.Sc, r) })
	// ALL is also Albania's lek.
	if len(words) < 2 || words[len(words)-1] == "all" {
		return ""
	}
	last := words[len(words)-1]
	if meanings := currenciesOf()[strings.ToUpper(last)]; len(meanings) == 1 && (strings.EqualFold(last, meanings[0]) || !unicode.IsLetter([]rune(last)[0])) {
		return meanings[0]
	}
	return usualCurrency[last]
}
