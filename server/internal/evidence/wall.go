package evidence

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/verify/proof"
)

// addWall lists the hashes of the files that judge the patch, as sha256sum does.
func (l *layout) addWall() {
	subject, err := l.target()
	if err != nil || l.Reproduction.GetWallSha256() == "" {
		return // The incident ended before anything was frozen.
	}
	wall := proof.Wall(subject, l.Reproducer())
	if proof.WallDigest(wall) != l.Reproduction.GetWallSha256() {
		return // The release that judged the patch drew the wall by other rules, and stored only its digest.
	}
	var list []byte
	for _, path := range slices.Sorted(maps.Keys(wall)) {
		escaped := strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(path)
		if escaped != path {
			list = append(list, '\\')
		}
		list = fmt.Appendf(list, "%s  %s\n", wall[path], escaped)
	}
	l.files["wall.sha256"] = list
}
