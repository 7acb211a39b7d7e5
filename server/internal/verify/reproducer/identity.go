package reproducer

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// signature is what makes two failures the same one, at three levels of detail.
type signature struct {
	// identity is the failure's text less what varies between runs and revisions.
	identity string
	// site is only its kind and place, for failures whose text varies in other ways too.
	site string
	// manner is only which test failed and where it crashed, if it did. A test that walks a map may stop
	// at another check in each run. It is empty but for tests.
	manner string
}

func (s signature) loosest() string { return cmp.Or(s.manner, s.site) }

// signTest gives the signature of a test's failure.
func signTest(id, failure string) signature {
	signed, manner := sign(failure), "fails with no crash"
	if _, crashed := findCrash(failure); crashed {
		manner = signed.site
	}
	return signature{identity: id + ": " + signed.identity, site: id + ": " + signed.site, manner: id + ": " + manner}
}

var (
	// varying matches what differs between runs: "0xc1", a UUID, "/tmp/x", "1.3ms" and any number.
	varying = regexp.MustCompile(`0x[0-9a-fA-F]+|\b[0-9a-fA-F-]{8,}\b|/tmp/\S*|(\d+(\.\d+)?(ns|µs|us|ms|s|m|h))+\b|\d+(\.\d+)?`)
	// place matches "cart_test.go:13".
	place = regexp.MustCompile(`[\w.-]+\.[a-z]+:\d+`)
)

func normalise(line string) string {
	return strings.Join(strings.Fields(varying.ReplaceAllString(line, "#")), " ")
}

// sign gives the signature of a failure's text.
func sign(failure string) signature {
	if found, ok := findCrash(failure); ok {
		return found
	}
	failure = failure[:min(len(failure), measure.MaxFailureBytes)]
	var lines []string
	for line := range strings.Lines(failure) {
		if line = normalise(line); line != "" {
			lines = append(lines, line)
		}
	}
	identity := digest(lines)
	return signature{identity: identity, site: cmp.Or(digest(place.FindAllString(failure, -1)), identity)}
}

// digest writes a set of lines as one short line. Their order is left out, as tables often run in map order.
func digest(lines []string) string {
	slices.Sort(lines)
	joined := strings.Join(slices.Compact(lines), " | ")
	short := text.Line(strings.ToValidUTF8(joined, "?"), 160)
	if short != joined {
		return fmt.Sprintf("%s [%.4x]", short, sha256.Sum256([]byte(joined)))
	}
	return short
}
