package engineertest

import (
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

// Shop is a txtar module whose discount is added when it should be taken off.
const Shop = `
-- go.mod --
module example.com/shop

go 1.22
-- price.go --
package shop

// Total is what is due after a discount.
func Total(price, discount int) int {
	return price + discount
}
-- price_test.go --
package shop

import "testing"

func TestNoDiscount(t *testing.T) {
	if got := Total(100, 0); got != 100 {
		t.Fatalf("got %d", got)
	}
}
`

// DiscountTest fails on Shop.
const DiscountTest = `package shop

import "testing"

func TestDiscount(t *testing.T) {
	if got := Total(100, 30); got != 70 {
		t.Fatalf("got %d, want 70", got)
	}
}
`

// FailingShop is Shop with DiscountTest.
const FailingShop = Shop + "-- discount_test.go --\n" + DiscountTest

// ShopWithTable is Shop with a table of cases that lacks a discount.
const ShopWithTable = Shop + `-- table_test.go --
package shop

import "testing"

func TestTable(t *testing.T) {
	for _, row := range [][3]int{
		{5, 0, 5},
	} {
		if Total(row[0], row[1]) != row[2] {
			t.Errorf("%v is wrong", row)
		}
	}
}
`

// AddRow is the edit that makes ShopWithTable's TestTable fail.
func AddRow() Answer {
	return Use("sandbox_edit_file", "path", "table_test.go", "old_text", "{5, 0, 5},", "new_text", "{5, 0, 5},\n\t\t{100, 30, 70},")
}

// Fix is the edit that mends Shop.
func Fix() Answer {
	return Use("sandbox_edit_file", "path", "price.go", "old_text", "price + discount", "new_text", "price - discount")
}

// Submit hands in whatever has been changed.
func Submit() Answer {
	return Use("submit_report", "root_cause", "The discount was added.", "summary", "Subtract it.", "risk", "low", "confidence", 0.9)
}

// Task returns a task on a txtar module, in real sandboxes, with its log.
func Task(t testing.TB, archive string) (*engineer.Task, *Log) {
	t.Helper()
	log := &Log{}
	return &engineer.Task{
		IncidentID: "incident", Title: "A discount raises the price",
		Reproduction: &pb.Reproduction{Tests: []string{".:TestDiscount"}, Failure: "got 130, want 70"},
		Lab:          targettest.Lab(t, archive), Log: log,
	}, log
}
