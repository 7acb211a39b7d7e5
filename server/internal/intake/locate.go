package intake

import (
	"path"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// LocateLeads returns the finding with its leads in the repository's own paths. A report names a file
// as it was deployed (/srv/app/shop/cart.py), or without its source folder (com/shop/Cart.java).
// A lead that fits no file, or several equally well, stays as it is.
func LocateLeads(f *pb.Finding, paths func() []string) *pb.Finding {
	if len(f.GetLeads()) == 0 {
		return f
	}
	byName := map[string][]string{}
	for _, file := range paths() {
		byName[path.Base(file)] = append(byName[path.Base(file)], file)
	}
	located := proto.CloneOf(f)
	for _, lead := range located.GetLeads() {
		if file, ok := locate(lead.GetPath(), byName[path.Base(lead.GetPath())]); ok {
			lead.Path = file
		}
	}
	return located
}

// locate chooses, among files of the same name, the one that has the most folders in common.
func locate(reported string, files []string) (string, bool) {
	if slices.Contains(files, reported) {
		return reported, true
	}
	var best []string
	most := 0
	for _, file := range files {
		shared := sharedEnding(reported, file)
		oneEndsTheOther := shared > min(strings.Count(reported, "/"), strings.Count(file, "/"))
		// A name alone is no proof, least of all for a dependency's index.js.
		if shared == 1 && (!oneEndsTheOther || libraryFile.MatchString(reported)) {
			continue
		}
		if shared > most {
			best, most = nil, shared
		}
		if shared == most {
			best = append(best, file)
		}
	}
	if len(best) != 1 {
		return "", false
	}
	return best[0], true
}

// sharedEnding counts the last elements that two paths have in common.
func sharedEnding(a, b string) (shared int) {
	as, bs := strings.Split(a, "/"), strings.Split(b, "/")
	for shared < min(len(as), len(bs)) && as[len(as)-1-shared] == bs[len(bs)-1-shared] {
		shared++
	}
	return shared
}
