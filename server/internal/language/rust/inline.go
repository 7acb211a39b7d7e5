package rust

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// ChangedTests names a Rust file whose own tests are no longer as the base has them. Tests may be added.
func (Language) ChangedTests(base, files *tree.Tree) string {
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
		if name := redefined(string(change.Old.Data), stage.Text(files, change.Path)); name != "" {
			return fmt.Sprintf("a test inside %s uses %s, which the tests' module now defines anew", change.Path, name)
		}
	}
	return ""
}

// RenameTest implements language.InlineTester.
func (Language) RenameTest(source []byte, title, word string) []byte {
	declaration := regexp.MustCompile(`(test\]\s*(?:async )?fn ` + regexp.QuoteMeta(title) + `)\(`)
	return declaration.ReplaceAll(source, []byte("${1}"+word+"("))
}

// testModule gives the offset at which a file's tests start, or its length.
func testModule(source string) int {
	if at := regexp.MustCompile(`#\[cfg\(test\)\]\s*(pub(\(\w+\))? )?mod \w+\s*\{`).FindStringIndex(source); at != nil {
		return at[0]
	}
	return len(source)
}

// redefined gives a name that the old tests use and that their module now declares in a new way.
// Such an item would take the place of the code under test, or of an expected value.
func redefined(before, after string) string {
	before, after = before[testModule(before):], after[testModule(after):]
	used := map[string]bool{}
	for _, use := range regexp.MustCompile(`[^.\w](\w+)(?:\(|::|!)|\b([A-Z]\w*)`).FindAllStringSubmatch(strings.Join(inlineTests(before), " "), -1) {
		used[use[1]+use[2]] = true
	}
	// An item of the module itself is indented once at most, and what lies inside a test is its own.
	item := regexp.MustCompile(`(?m)^(?: {0,4}|\t)(?:pub\S* )?(?:(?:(?:const |async )?fn|const|static|struct|enum|type|mod|macro_rules!) (\w+)|use [^;{]*\b(\w+);).*`)
	for _, declared := range item.FindAllStringSubmatch(after, -1) {
		if name := declared[1] + declared[2]; used[name] && !strings.Contains(before, strings.TrimSpace(declared[0])) {
			return name
		}
	}
	return ""
}

// inlineTests returns each function that is a test or lies in a cfg(test) module, with its attributes.
func inlineTests(source string) []string {
	var blocks []string
	testsFrom := testModule(source)
	for _, at := range regexp.MustCompile(`(?:#\[[^\n]*\]\s*)*(?:pub(?:\(\w+\))? )?(?:async )?fn \w+[^{;]*\{`).FindAllStringIndex(source, -1) {
		header := source[at[0]:at[1]]
		if !strings.Contains(header, "test]") && !strings.Contains(header, "test(") && at[0] < testsFrom {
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
