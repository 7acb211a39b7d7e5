// Package retry says whether a failure to deliver is worth another attempt. A plain error is.
package retry

import (
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// Never is a failure that only a person can mend, so it is not tried again until one asks.
type Never struct{ Cause error }

func (e Never) Error() string { return e.Cause.Error() }

// Neverf formats a Never.
func Neverf(format string, args ...any) error { return Never{fmt.Errorf(format, args...)} }

// Later is a failure for which the receiver may have named a time to wait.
type Later struct {
	Cause error
	Wait  time.Duration
}

func (e Later) Error() string { return e.Cause.Error() }

// After reads a response's Retry-After, which is a date or a number of seconds.
func After(response *http.Response) time.Duration {
	value := response.Header.Get("Retry-After")
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), 0)
	}
	seconds, _ := strconv.ParseUint(value, 10, 24)
	return time.Duration(seconds) * time.Second
}
