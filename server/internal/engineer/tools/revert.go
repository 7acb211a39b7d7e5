package tools

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// revert follows no link, since the link itself may be the change.
func (s *Session) revert(ctx context.Context, args pathArguments) (string, error) {
	files, err := s.working.read(ctx)
	if err != nil {
		return "", err
	}
	place := path.Clean(relative(args.Path))
	originals := map[string]tree.File{}
	var added []string
	for _, change := range tree.Compare(s.base(), files) {
		switch {
		case place != "." && change.Path != place && !strings.HasPrefix(change.Path, place+"/"):
		case change.Old == nil:
			added = append(added, change.Path)
		default:
			originals[change.Path] = *change.Old
		}
	}
	if len(originals)+len(added) == 0 {
		return "", fmt.Errorf("nothing has changed at %q; sandbox_git_diff shows what has", args.Path)
	}
	if files, err = files.With(originals, added...); err != nil {
		return "", err
	}
	s.working.replace(files)
	return fmt.Sprintf("Restored %s and removed %s.", text.Count(len(originals), "file"), text.Count(len(added), "new file")), nil
}
