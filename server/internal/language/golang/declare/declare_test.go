package declare_test

import (
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/language/golang/declare"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

const (
	parent = `-- shop.go --
package shop

type Size int

const (
	Small Size = iota
	Large
)

type Cart struct{ Items int }

func Add(c *Cart) error { return nil }
`
	fixed = `-- shop.go --
package shop

import (
	"fmt"
	"os"
	"time"

	"example.com/shop/limits"
)

type Size int

const (
	Small Size = iota
	Medium
	Large
)

type Cart struct {
	Items int
	Wait  time.Duration
}

type FullError struct{}

func (FullError) Error() string { return describe() }

func describe() string { return fmt.Sprint(limits.Most) }

func (Cart) String() string { return os.Getenv("the fix") }

func Add(c *Cart) error { return FullError{} }
-- limits/limits.go --
package limits

const Most = 3

func Unused() {}
`
)

func TestTheParentGetsWhatTheTestsLackAndNoEdit(t *testing.T) {
	t.Parallel()
	for uses, c := range map[string]struct{ given, withheld string }{
		"_ = shop.Add(nil); _ = fmt.Sprint(shop.Cart{}); _ = new(strings.Builder).String()": {"", "func|type|const"},
		"_ = shop.FullError{}":     {`type FullError|Error() string|func describe|import fmt "fmt"|const Most = 3`, `Unused|"os"|the fix|return FullError|Medium`},
		"_ = shop.Medium":          {"_ Size = iota\n\tMedium\n\t_", "Small|Large|FullError"},
		"_ = shop.Cart{Wait: 1}":   {`Wait declaredCart_Wait|= time.Duration|import time "time"|return nil`, "FullError"},
		"_ = shop.Cart{}.String()": {"the fix", "FullError"},
	} {
		test := "-- shop_test.go --\npackage shop_test\n\nimport (\n\t\"fmt\"\n\t\"strings\"\n\n\t\"example.com/shop\"\n)\n\nfunc init() { " + uses + " }\n"
		files, err := declare.Needed(declare.Change{
			Parent: targettest.Tree(t, parent+test), Fixed: targettest.Tree(t, fixed+test), Sources: []string{"shop.go", "limits/limits.go"}, Tests: []string{"shop_test.go"},
			Folders: map[string]string{"example.com/shop": ".", "example.com/shop/limits": "limits"},
		})
		if err != nil {
			t.Fatal(err)
		}
		var written string
		for _, file := range files {
			written += string(file.Data)
		}
		for parts, want := range map[string]bool{c.given: true, c.withheld: false} {
			for part := range strings.SplitSeq(parts, "|") {
				if strings.Contains(written, part) != want {
					t.Errorf("for %s, whether the parent gets %q should be %v:\n%s", uses, part, want, written)
				}
			}
		}
	}
}
