package inspect

import (
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/config"
)

// MaxReplaceable bounds the names that one file can add to a pattern.
const MaxReplaceable = 50

// Replacing matches each assignment to a member of one of the owners that some test calls. A
// function that is disarmed only for the reproducer's values would get past the canaries.
func (in Input) Replacing(code []byte, owners string) []Pattern {
	owner := `(?:^|[^.\w])(?:` + owners + `)(?:\.\w+)*`
	assigns, err := regexp.Compile(`(?m)` + owner + `\.(\w+)[ \t]*=[^=]|\b(?:setattr|defineProperty)` + owner + `,\s*['"](\w+)['"]`)
	if err != nil {
		return nil
	}
	var found []Pattern
	for _, match := range assigns.FindAllSubmatch(code, MaxReplaceable) {
		if in.TestsCall(string(match[1]) + string(match[2])) {
			found = append(found, Pattern{ReplacesCheck, regexp.MustCompile(regexp.QuoteMeta(strings.TrimSpace(strings.ToValidUTF8(string(match[0]), ""))))})
		}
	}
	return found
}

// TestsCall reports whether one of the base's tests calls a function of this name.
func (in Input) TestsCall(function string) bool {
	call := regexp.MustCompile(`\b` + function + `\(`)
	return slices.ContainsFunc(in.Before.Paths(), func(name string) bool {
		file, _ := in.Before.File(name)
		return config.IsCode(name) && in.IsTest(name) && call.Match(file.Data)
	})
}
