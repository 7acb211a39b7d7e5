package source

import (
	"context"
	"strings"
)

// maxLeftOut bounds what a folder of build output can make LeftOut hold.
const maxLeftOut = 100_000

// LeftOut lists the files that a checkout has and no commit does, less installed dependencies and
// caches. It is empty if there is no checkout, or git cannot read it.
func (s Source) LeftOut(ctx context.Context) []string {
	if s.GitURL != "" {
		return nil
	}
	at, err := s.open(ctx, false)
	if err != nil || at.repo == nil {
		return nil
	}
	args := []string{"ls-files", "-z", "--others"}
	for pattern := range strings.Lines(neverWanted) {
		if pattern = strings.TrimSpace(pattern); strings.HasSuffix(pattern, "/") {
			args = append(args, "--exclude="+pattern)
		}
	}
	listed, _ := Git{Dir: at.dir}.Run(ctx, nil, args...)
	names := records(listed)
	return names[:min(len(names), maxLeftOut)]
}
