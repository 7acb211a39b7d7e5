package delivery

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/evidence"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Two ways to cut text into words, since an id may or may not hold dots and dashes.
var wordShapes = []*regexp.Regexp{regexp.MustCompile(`[\pL\pN_]+`), regexp.MustCompile(`[\pL\pN_]+(?:[.@:+-][\pL\pN_]+)+`)}

// approvedChanges returns what a branch must hold, or the reason that there can be no branch.
func approvedChanges(c evidence.Contents) ([]tree.Change, error) {
	if base := c.Incident.GetBase(); base.GetCommit() == "" || base.GetDirty() {
		return nil, errors.New("the patch was verified on files that are not a git commit, so there is nothing to branch from: " +
			"commit and push them, then verify again with `patchlane retry --rebase`, or apply the package by hand")
	}
	approved, err := c.Approved()
	if err != nil {
		return nil, err
	}
	changes := tree.Compare(c.Base, approved)
	private := evidence.CustomerData(c.Incident)
	for _, change := range changes {
		if change.New != nil && len(private) > 0 && disclosesAny(change.New.Data, private, c.Base) {
			return nil, fmt.Errorf("%s names a customer, account or key from the incident's transactions, which may not go into a commit: "+
				"take the package and replace them by hand", change.Path)
		}
	}
	return changes, nil
}

// disclosesAny reports whether content holds a private value that the repository does not have yet.
// A number of up to six digits is more likely to be a constant than a leak.
func disclosesAny(content []byte, private map[string]bool, base *tree.Tree) bool {
	for _, shape := range wordShapes {
		for _, word := range shape.FindAll(content, -1) {
			if !private[string(word)] || len(word) <= 6 && strings.Trim(string(word), "0123456789") == "" {
				continue
			}
			known := slices.ContainsFunc(base.Paths(), func(path string) bool {
				file, _ := base.File(path)
				return bytes.Contains(file.Data, word)
			})
			if !known {
				return true
			}
			delete(private, string(word))
		}
	}
	return false
}
