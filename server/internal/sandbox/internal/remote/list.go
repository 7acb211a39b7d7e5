package remote

import (
	"context"
	"fmt"
	"strings"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// listScript prints every path, an empty one, and then perhaps a line of stamp and path for each file.
const listScript = `skip=$0 stamps=$1; shift
for dir; do [ ! -d "$dir" ] || find "$dir" -name "$skip" -prune -o -print0; done; printf '\0'
if $stamps; then for dir; do [ ! -d "$dir" ] || find "$dir" -name "$skip" -prune -o ! -type d -exec stat -c '%i %z|%n' {} +; done; fi
echo end`

// List implements sandbox.Sandbox's with the image's own find and stat.
func List(ctx context.Context, box sandbox.Sandbox, listing sandbox.Listing) (map[string]string, error) {
	args := append([]string{"sh", "-c", listScript, listing.Skip, fmt.Sprint(listing.Stamps)}, listing.Dirs...)
	result, err := box.Exec(ctx, sandbox.Command{Args: args, Timeout: sandbox.DefaultLimits.Time})
	if err != nil {
		return nil, err
	}
	if !strings.HasSuffix(string(result.Stdout), "end\n") {
		return nil, fmt.Errorf("listing the sandbox's files failed with status %d %s", result.ExitCode, result.Exceeded)
	}
	paths, stamps, _ := strings.Cut("\x00"+string(result.Stdout), "\x00\x00")
	found := map[string]string{}
	for name := range strings.FieldsFuncSeq(paths, func(r rune) bool { return r == 0 }) {
		found[name] = ""
	}
	for line := range strings.Lines(stamps) {
		// Joined, since a name with a line feed in it could pose as another file's line.
		if stamp, name, ok := strings.Cut(strings.TrimSuffix(line, "\n"), "|"); ok {
			found[name] += stamp
		}
	}
	return found, nil
}
