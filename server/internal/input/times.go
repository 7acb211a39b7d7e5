package input

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The orders of a date that is all numbers.
const (
	DayFirst   = "day-first"
	MonthFirst = "month-first"
)

var (
	clockAndZone = regexp.MustCompile(`(?i)(?:^|[T ,:_]|\bat )\s*(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?\s*([ap]\.?m\.?)?\s*(Z|UTC|GMT)?\s*(?:([-+]\d\d):?(\d\d)?)?(?: UTC)?$`)
	numericDate  = regexp.MustCompile(`^(\d{1,2})([-/.]) ?(\d{1,2})[-/.] ?(\d{4}|\d\d)$`)
	dateNoise    = regexp.MustCompile(`(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(\d)(?:st|nd|rd|th)\b|\bat$|[-/.,]`)
	dateLayouts  = []string{"2006 1 2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2 Jan 06", "2006 Jan 2", "02Jan2006"}
)

// Times reads dates in explicit layouts, and learns whether a file puts the day or the month first.
type Times struct {
	Order string
	Zone  *time.Location
}

// Parse takes a time in any form that logs are known to have.
func (t *Times) Parse(written string) (time.Time, error) {
	parsed, err := time.Parse(time.RFC3339Nano, written)
	if err != nil {
		parsed, err = t.parseUnusual(Typography.Replace(written))
	}
	if err == nil && (parsed.Year() < 1970 || parsed.Year() > 2200) {
		err = fmt.Errorf("the time %.60q is not between 1970 and 2200", written)
	}
	return parsed, err
}

func (t *Times) parseUnusual(written string) (time.Time, error) {
	unknown := fmt.Errorf("%.60q is not a time in a known form, such as 2026-03-14T09:30:00Z; give a zone as UTC or an offset", written)
	if parsed, ok := t.parseNumber(written); ok {
		return parsed, nil
	}
	date, clock := written, make([]string, 9)
	if found := clockAndZone.FindStringSubmatch(written); found != nil {
		date, clock = strings.TrimRight(strings.TrimSuffix(written, found[0]), " ,"), found
	}
	day, ok, err := t.parseDate(date)
	if err != nil {
		return day, err
	}
	hour, minute, second := Atoi(clock[1]), Atoi(clock[2]), Atoi(clock[3])
	if !ok || hour > 23 || minute > 59 || second > 60 || clock[5] != "" && hour > 12 {
		return day, unknown
	}
	if clock[5] != "" {
		if hour %= 12; strings.EqualFold(clock[5][:1], "p") {
			hour += 12
		}
	}
	zone := t.Zone
	if clock[6]+clock[7] != "" {
		zone = time.FixedZone("", Atoi(clock[7])*3600+Atoi(strings.TrimRight(clock[7], "0123456789")+clock[8])*60)
	}
	return time.Date(day.Year(), day.Month(), day.Day(), hour, minute, second, Atoi((clock[4] + "000000000")[:9]), zone), nil
}

func (t *Times) parseDate(date string) (day time.Time, ok bool, err error) {
	if parts := numericDate.FindStringSubmatch(date); parts != nil {
		first, second, order := Atoi(parts[1]), Atoi(parts[3]), t.Order
		switch {
		case order != "":
		case first > 12 || parts[2] == "." && second <= 12:
			order = DayFirst
		case second > 12:
			order = MonthFirst
		case first != second:
			return day, false, &AmbiguousError{fmt.Sprintf(
				"the date %q may have the day or the month first: set log.date_order (--date-order) to day-first or month-first", date)}
		}
		if order == DayFirst {
			first, second = second, first
		}
		day, err = time.Parse("1 2 "+"2006"[4-len(parts[4]):], fmt.Sprintf("%d %d %s", first, second, parts[4]))
		if err != nil && t.Order != "" {
			return day, false, fmt.Errorf("%q is not a date in this log's order, which is %s", date, t.Order)
		}
		if err == nil {
			t.Order = order
		}
		return day, err == nil, nil
	}
	date = strings.Join(strings.Fields(dateNoise.ReplaceAllString(date, "$1 ")), " ")
	for _, layout := range dateLayouts {
		if day, err := time.Parse(layout, strings.Replace(date, "Sept ", "Sep ", 1)); err == nil {
			return day, true, nil
		}
	}
	return day, false, nil
}

// parseNumber reads Unix time in any usual unit, a spreadsheet's day count, and compact ISO 8601.
// For the years that a log can hold, their lengths do not overlap.
func (t *Times) parseNumber(written string) (time.Time, bool) {
	for _, layout := range []string{"20060102T150405Z0700", "20060102T150405", "20060102150405"} {
		if parsed, err := time.ParseInLocation(layout, written, t.Zone); err == nil {
			return parsed, true
		}
	}
	whole, fraction, _ := strings.Cut(strings.Replace(written, ",", ".", 1), ".")
	if strings.Trim(whole+fraction, "0123456789") != "" {
		return time.Time{}, false
	}
	switch len(whole) {
	case 5:
		part, _ := strconv.ParseFloat("0."+fraction, 64)
		return time.Date(1899, 12, 30+Atoi(whole), 0, 0, int(math.Round(part*86400)), 0, t.Zone), true
	case 10, 13, 16, 19:
		nanos, err := strconv.ParseInt((whole + fraction + "000000000")[:19], 10, 64)
		return time.Unix(0, nanos), err == nil
	}
	return time.Time{}, false
}

// Atoi reads digits that a pattern has already matched. An absent group is zero.
func Atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// Typography makes plain the spaces, apostrophes and minus signs that spreadsheets write.
var Typography = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "\u2019", "'", "\u2212", "-")

// AmbiguousError is a value with two readings. Another row of the same file may settle it.
type AmbiguousError struct{ Message string }

func (e *AmbiguousError) Error() string { return e.Message }
