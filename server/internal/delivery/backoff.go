package delivery

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/store"
)

// waits are the pauses between attempts: quick ones for a restart, then about three days in all,
// as Standard Webhooks advises.
var waits = []time.Duration{
	time.Second, 5 * time.Second, 30 * time.Second, 5 * time.Minute, 30 * time.Minute,
	2 * time.Hour, 5 * time.Hour, 10 * time.Hour, 14 * time.Hour, 20 * time.Hour, 24 * time.Hour,
}

// finalError is a failure that only a person can mend, so it is not tried again until one asks.
type finalError struct{ error }

func finalf(format string, args ...any) error { return finalError{fmt.Errorf(format, args...)} }

// laterError is a failure for which the receiver named a time to wait.
type laterError struct {
	error
	wait time.Duration
}

// next decides what becomes of a parcel after an attempt.
func next(p *store.Parcel, failure error) (state pb.DeliveryState, wait time.Duration) {
	tried := int(p.Attempts - p.Forgiven)
	later, _ := errors.AsType[laterError](failure)
	switch _, final := errors.AsType[finalError](failure); {
	case failure == nil:
		return delivered, 0
	case later.wait < 0:
		return pending, 0
	case final || tried > len(waits):
		return failed, 0
	}
	wait = waits[max(tried, 1)-1]
	return pending, max(wait+rand.N(wait/10), min(later.wait, 24*time.Hour))
}

func retryAfter(response *http.Response) time.Duration {
	value := response.Header.Get("Retry-After")
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), 0)
	}
	seconds, _ := strconv.ParseUint(value, 10, 24)
	return time.Duration(seconds) * time.Second
}
