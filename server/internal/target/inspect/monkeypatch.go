package inspect

import (
	"regexp"
	"slices"

	"github.com/patchlane/patchlane/server/internal/target/config"
)

// TestsCall reports whether one of the base's tests calls a function of this name. One that is
// disarmed only for the reproducer's values would get past the canaries.
func (in Input) TestsCall(function string) bool {
	call := regexp.MustCompile(`\b` + function + `\(`)
	return slices.ContainsFunc(in.Before.Paths(), func(name string) bool {
		file, _ := in.Before.File(name)
		return config.IsCode(name) && in.IsTest(name) && call.Match(file.Data)
	})
}
