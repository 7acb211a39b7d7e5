package evidence

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/verify/proof"
)

var sumsEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)

// ListWall lists the hashes of the files that judge a patch, as sha256sum does. The list is empty
// unless it is the one whose digest the reproduction has.
func ListWall(subject *target.Target, reproduction *pb.Reproduction) []byte {
	wall := proof.Wall(subject, reproduction.GetReproducer())
	if proof.WallDigest(wall) != reproduction.GetWallSha256() {
		return nil
	}
	var list []byte
	for _, path := range slices.Sorted(maps.Keys(wall)) {
		escaped := sumsEscaper.Replace(path)
		if escaped != path {
			list = append(list, '\\')
		}
		list = fmt.Appendf(list, "%s  %s\n", wall[path], escaped)
	}
	return list
}

// addWall draws the wall again for an incident that stored only its digest.
func (l *layout) addWall() {
	list := l.Wall
	if len(list) == 0 {
		if subject, err := l.target(); err == nil {
			list = ListWall(subject, l.Reproduction)
		}
	}
	if len(list) > 0 {
		l.files["wall.sha256"] = list
	}
}
