package retention

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const maxDays = 100 * 365

// Period is how long ended incidents are kept, written as "90d" or "36h". Zero is for ever.
type Period time.Duration

// UnmarshalText wants a unit, since a wrong guess would delete data early.
func (p *Period) UnmarshalText(written []byte) error {
	period, err := time.ParseDuration(string(written))
	if number, inDays := strings.CutSuffix(string(written), "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		period = time.Duration(min(days, maxDays)) * 24 * time.Hour
	}
	// To some, 6m is half a year.
	inMinutes := strings.HasSuffix(string(written), "m") && !strings.Contains(string(written), "h")
	if err != nil || period <= 0 || inMinutes {
		return fmt.Errorf("retention %q is not a number of days or hours, such as 90d or 36h; leave it out to keep everything", written)
	}
	*p = Period(period)
	return nil
}
