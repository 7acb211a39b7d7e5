package all_test

import (
	"testing"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

func TestImportsAreLoosened(t *testing.T) {
	for extension, c := range map[string][2]string{
		".js": {
			"import { test } from 'node:test';\nimport { a, b as c } from '../shop.js';\n",
			"import { test } from 'node:test';\nimport * as carried1 from '../shop.js'; const { a, b: c } = carried1;\n",
		},
	} {
		name := "a" + extension
		carried, err := language.Reader{}.Carry(t.Context(), targettest.Tree(t, "-- "+name+" --\n"+c[0]), []string{name}, nil)
		if err != nil {
			t.Fatal(err)
		}
		file, _ := carried.File(name)
		if got := string(file.Data); got != c[1] {
			t.Errorf("%s became\n%s", extension, got)
		}
	}
}
