package tools_test

import (
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
	"github.com/patchlane/patchlane/server/internal/engineer/prompt"
)

func TestAReproducerMayAddRowsButWeakenNothing(t *testing.T) {
	t.Parallel()
	d := open(t, prompt.Reproducer, engineertest.ShopWithTable)
	submit := use("submit_reproducer", "tests", []string{"TestTable"})
	edit := func(from, to string) engineertest.Answer {
		return use("sandbox_edit_file", "path", "price_test.go", "old_text", from, "new_text", to)
	}
	d.works(engineertest.AddRow())
	for _, c := range [][3]string{
		{"got != 100", "false", "only add lines"},
		{"\tif got :=", "\tt.Skip()\n\tif got :=", "TestNoDiscount passed before"},
		{"\tif got :=", "\tt.Fail()\n\tif got :=", "TestNoDiscount passed before"},
	} {
		d.works(edit(c[0], c[1]))
		d.fails(submit, c[2])
		d.works(use("sandbox_revert", "path", "price_test.go"))
	}
	d.fails(use("submit_reproducer", "tests", []string{"TestTable"}, "hang", true), "in a new file")
	d.works(submit)
	work, err := d.Wait()
	if files := work.Reproducer.GetFiles(); err != nil || len(files) != 1 || !strings.Contains(string(files[0].GetContent()), "{100, 30, 70}") {
		t.Fatalf("%v, %v", work.Reproducer, err)
	}
}

func TestRevertUndoesEditsAndCommands(t *testing.T) {
	t.Parallel()
	d := open(t, prompt.Patch, engineertest.FailingShop+"-- a/one.txt --\none\n")
	revert := func(path string) engineertest.Answer { return use("sandbox_revert", "path", path) }
	d.fails(revert("price.go"), "nothing has changed")
	d.works(engineertest.Fix())
	d.works(shell("rm -r a; ln -s /etc a; echo new > ab.txt; rm go.mod"))
	d.works(revert("/work/a"), "Restored 1 file and removed 1 new file")
	d.works(shell("cat a/one.txt ab.txt; grep return price.go"), "one\nnew\n", "price - discount")
	d.fails(revert("../a"), "nothing has changed")
	d.works(revert("."), "Restored 2 files and removed 1 new file")
	d.works(shell("grep return price.go; test ! -e ab.txt"), "status 0", "price + discount")
	d.works(use("sandbox_git_diff"), "Nothing has changed")
}
