package examples

import (
	"strings"
	"testing"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// shop has a parser with a table test, a stateful cart, and a handler behind a helper. Each has a bug.
const shop = `
-- go.mod --
module example.com/shop

go 1.16
-- units/units.go --
package units

import (
	"errors"
	"strconv"
	"strings"
)

const kilo = 1000

// Parse reads a count such as "7k".
func Parse(text string) (int, error) {
	if text == "" {
		return 0, errors.New("nothing to parse")
	}
	scale := 1
	if strings.HasSuffix(text, "k") {
		scale, text = kilo, text[:len(text)-1]
	} else if strings.HasSuffix(text, "m") {
		scale, text = 1000000, text[:len(text)-1]
	}
	n, err := strconv.Atoi(text)
	return n * scale, err
}

// Initial returns the first letter of a name's second word.
func Initial(name string) string {
	words := strings.Split(name, " ")
	return words[1][:1]
}
-- units/units_test.go --
package units

import "testing"

func TestUnits(t *testing.T) {
	for _, row := range []struct {
		text string
		want int
	}{{"12", 12}, {"7k", 7000}, {"3m", 3000000}} {
		row := row
		t.Run(row.text, func(t *testing.T) {
			t.Parallel()
			if got, err := Parse(row.text); err != nil || got != row.want {
				t.Fatalf("got %d, %v", got, err)
			}
		})
	}
}

func TestFraction(t *testing.T) {
	if got, _ := Parse("1.5k"); got != 1500 {
		t.Fatal(got)
	}
}

func TestOneName(t *testing.T) {
	if Initial("Ada") != "" {
		t.Fatal("no initial was wanted")
	}
}
-- cart/cart.go --
package cart

import (
	"fmt"
	"math/rand"
	"time"
)

type Options struct{ Limit int }

type Cart struct {
	limit int
	items map[string]int
}

func New(options Options) *Cart { return &Cart{limit: options.Limit, items: map[string]int{}} }

func (c *Cart) Add(item string, count int) {
	c.items[item] = count
}

func (c *Cart) Count(item string) int { return c.items[item] }

func (c *Cart) Receipt(item string) string {
	return fmt.Sprintf("order %d at %s: %d", rand.New(rand.NewSource(time.Now().UnixNano())).Int63(), time.Now().Format(time.RFC3339), c.items[item])
}
-- cart/cart_test.go --
package cart_test

import (
	"testing"

	"example.com/shop/cart"
)

func TestAddingTwice(t *testing.T) {
	c := cart.New(cart.Options{Limit: 9})
	c.Add("tea", 2)
	c.Add("tea", 3)
	if got := c.Count("tea"); got != 5 {
		t.Fatal(got)
	}
}

func TestReceipt(t *testing.T) {
	c := cart.New(cart.Options{Limit: 9})
	c.Add("jam", 1)
	if c.Receipt("jam") == "" {
		t.Fatal("no receipt")
	}
}
-- web/web.go --
package web

import (
	"fmt"
	"net/http"
)

var owners = map[string]string{"1": "ann", "2": "bob"}

func Handler() http.Handler { return http.HandlerFunc(serveOrder) }

func serveOrder(w http.ResponseWriter, r *http.Request) {
	id := r.URL.Query().Get("id")
	fmt.Fprintf(w, "order %s", id)
}
-- web/web_test.go --
package web

import (
	"net/http/httptest"
	"testing"
)

func TestAnothersOrder(t *testing.T) {
	request := httptest.NewRequest("GET", "/order?id=1", nil)
	request.Header.Set("User", "bob")
	answer := httptest.NewRecorder()
	Handler().ServeHTTP(answer, request)
	if answer.Code != 403 {
		t.Fatal(answer.Code)
	}
}
`

// patched is a request for the shop, with pairs of old and new text replaced in one file.
func patched(t *testing.T, test, name string, edits ...string) Request {
	t.Helper()
	lab := targettest.Lab(t, shop)
	file, _ := lab.Base.File(name)
	source := strings.NewReplacer(edits...).Replace(string(file.Data))
	after, err := lab.Base.With(map[string]tree.File{name: {Data: []byte(source), Mode: tree.Regular}})
	if err != nil {
		t.Fatal(err)
	}
	// The counts bound the work, however busy the machine is.
	return Request{Lab: lab, Before: lab.Base, After: after, Tests: []string{test}, Settings: Settings{Count: DefaultCount, Allowance: time.Hour}}
}

func linesOf(result *Result) string {
	var lines []string
	for _, e := range result.Examples {
		lines = append(lines, wording.Example(e))
	}
	return strings.Join(append(lines, wording.ExampleSearch(result.Search)...), "\n")
}

// wantExample returns the first example whose line has all of these parts.
func wantExample(t *testing.T, result *Result, parts ...string) *pb.Example {
	t.Helper()
	for _, e := range result.Examples {
		matches := true
		for _, part := range parts {
			matches = matches && strings.Contains(wording.Example(e), part)
		}
		if matches {
			return e
		}
	}
	t.Fatalf("no example has %q:\n%s", parts, linesOf(result))
	return nil
}

func wantQuestions(t *testing.T, result *Result, kinds ...string) {
	t.Helper()
	t.Log("\n" + linesOf(result))
	var got []string
	for _, asked := range result.Questions {
		got = append(got, asked.GetKind())
	}
	if strings.Join(got, " ") != strings.Join(kinds, " ") {
		t.Errorf("the questions are %q, want %q", got, kinds)
	}
}
