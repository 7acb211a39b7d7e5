package custom

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/runner/internal/stage"
	"github.com/patchlane/patchlane/server/internal/target/tree"
)

// changedInlineTests names a Rust file whose own tests are no longer as the base has them. They lie
// inside source files, where the wall, which goes by path, cannot keep them. Tests may be added.
func changedInlineTests(base, files *tree.Tree) string {
	for _, change := range tree.Compare(base, files) {
		if path.Ext(change.Path) != ".rs" || change.Old == nil {
			continue
		}
		// Blocks are compared whole, so a line added inside an old test is a change.
		now := map[string]bool{}
		for _, block := range inlineTests(stage.Text(files, change.Path)) {
			now[block] = true
		}
		for _, block := range inlineTests(string(change.Old.Data)) {
			if !now[block] {
				return fmt.Sprintf("a test inside %s was changed or removed", change.Path)
			}
		}
	}
	return ""
}

// inlineTests returns each function that is a test or lies in a cfg(test) module, with its attributes.
func inlineTests(source string) []string {
	var blocks []string
	testsFrom := strings.Index(source, "#[cfg(test)]\nmod ")
	for _, at := range regexp.MustCompile(`(?:#\[[^\n]*\]\s*)*(?:pub(?:\(\w+\))? )?(?:async )?fn \w+[^{;]*\{`).FindAllStringIndex(source, -1) {
		header := source[at[0]:at[1]]
		if !strings.Contains(header, "test]") && !strings.Contains(header, "test(") && (testsFrom < 0 || at[0] < testsFrom) {
			continue
		}
		end := at[1]
		for depth := 1; depth > 0 && end < len(source); end++ {
			switch source[end] {
			case '{':
				depth++
			case '}':
				depth--
			}
		}
		blocks = append(blocks, strings.Join(strings.Fields(source[at[0]:end]), " "))
	}
	return blocks
}
