package examples

import (
	"fmt"
	"testing"
	"time"
)

func TestThePresentTimeAndAddressesAreHidden(t *testing.T) {
	now := time.Now()
	for result, want := range map[string]string{
		fmt.Sprintf(`ETag: "%d.515-18"`, now.Unix()):   `ETag: "…-18"`,
		fmt.Sprintf("{at: %d}", now.UnixMilli()):       "{at: …}",
		now.UTC().Format(time.RFC3339):                 "…",
		fmt.Sprintf("%#012x", uintptr(7768608)):        "…",
		"1700000000 is 2023-11-14T22:13:20Z, not 0x1f": "1700000000 is 2023-11-14T22:13:20Z, not 0x1f",
	} {
		if got := withoutClock(result); got != want {
			t.Errorf("%s: got %s", result, got)
		}
	}
}
