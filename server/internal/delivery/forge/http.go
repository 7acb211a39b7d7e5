package forge

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/delivery/retry"
)

// HTTPClient follows no redirect, which would take a token or a signed message somewhere that the
// operator did not name.
func HTTPClient() *http.Client {
	return &http.Client{
		Timeout:       20 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// ParseAPIURL refuses an address to which a token would travel in the clear.
func ParseAPIURL(address string) (*url.URL, error) {
	parsed, err := url.Parse(address)
	if err == nil && parsed.Host != "" && (parsed.Scheme == "https" || parsed.Scheme == "http" && isLoopback(parsed.Hostname())) {
		return parsed, nil
	}
	return nil, errors.New("api_url must start with https://, since it is sent a token")
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// Refusal is the error for a host's answer other than success.
func Refusal(host string, response *http.Response, message string) error {
	err := fmt.Errorf("%s answered %d: %s", host, response.StatusCode, text.Line(message, 300))
	wait := retry.After(response)
	if response.StatusCode >= 500 || response.StatusCode == http.StatusTooManyRequests || wait > 0 || strings.Contains(message, "rate limit") {
		return retry.Later{Cause: err, Wait: wait}
	}
	return retry.Never{Cause: err}
}

// WithoutURL leaves a request's address out of its error, since the path may be a secret.
func WithoutURL(err error) error {
	if located, ok := errors.AsType[*url.Error](err); ok {
		return located.Err
	}
	return err
}
