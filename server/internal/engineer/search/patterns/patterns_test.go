package patterns

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
)

// candidates returns a file's likelier edits, cheapest first.
func candidates(t *testing.T, source string) (p *program.Program, edits []*program.Edit) {
	listing := program.Listing{ImportPath: "depot", Dir: ".", GoFiles: []string{"depot.go"}}
	p = program.Parse([]program.Listing{listing}, func(string) []byte { return []byte(source) }, func(string) bool { return true })
	if len(p.Sites) == 0 {
		t.Fatal("the fixture does not parse")
	}
	packages := p.Reach(p.Packages[0])
	if err := p.TypeCheck(packages, nil); err != nil {
		t.Fatal(err)
	}
	generator := New(p, packages)
	for _, site := range p.Sites {
		edits = append(edits, generator.Edits(site, 5.5)...)
	}
	slices.SortStableFunc(edits, func(a, b *program.Edit) int { return cmp.Compare(a.Cost, b.Cost) })
	return p, edits
}

func TestEachKindOfBugHasItsRepair(t *testing.T) {
	data, err := os.ReadFile("testdata/depot.go")
	if err != nil {
		t.Fatal(err)
	}
	right := string(data)
	for name, bug := range map[string][2]string{
		"boundary":        {"count > item.Stock", "count >= item.Stock"},
		"logic":           {"user.Admin || item.Owner", "user.Admin && item.Owner"},
		"negation":        {"if !ok {", "if ok {"},
		"missing clause":  {"user.Admin || item.Owner == user.Name", "user.Admin"},
		"field":           {"item.Stock -= count", "item.Price -= count"},
		"argument order":  {"share(total, people)", "share(people, total)"},
		"named constant":  {"item.State = Sold", "item.State = Listed"},
		"missing term":    {"item.Price*count + d.Postage", "item.Price * count"},
		"grouping":        {"(total + extra) / people", "total + extra/people"},
		"guard call":      {"\tif err := authorize(user, item); err != nil {\n\t\treturn 0, err\n\t}\n", ""},
		"unused error":    {"\tif count > item.Stock {\n\t\treturn 0, ErrShortStock\n\t}\n", ""},
		"dropped error":   {"\tif err := d.audit(id); err != nil {\n\t\treturn 0, err\n\t}\n", "\td.audit(id)\n"},
		"state update":    {"\td.Sales++\n", ""},
		"map update":      {"\td.Seen[id] = true\n", ""},
		"lock":            {"\td.mu.Lock()\n\tdefer d.mu.Unlock()\n", ""},
		"misplaced defer": {"\td.Sales++\n\td.flush()\n", "\td.Sales++\n\tdefer d.flush()\n"},
		"statement order": {"\td.Sales++\n\td.flush()\n", "\td.flush()\n\td.Sales++\n"},
		"existing helper": {"d.Items[canonical(id)]", "d.Items[id]"},
		"missing exit":    {"\t\t\tskipped++\n\t\t\tcontinue\n", "\t\t\tskipped++\n"},
		"shadowing":       {"\t\tlast = item", "\t\tlast := item"},
		"missing field":   {"Item{Owner: owner, Price: price}", "Item{Owner: owner}"},
		"missing case":    {"case Listed, Held:", "case Listed:"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if strings.Count(right, bug[0]) != 1 {
				t.Fatalf("%q is not in the fixture exactly once", bug[0])
			}
			p, edits := candidates(t, strings.Replace(right, bug[0], bug[1], 1))
			for _, edit := range edits {
				if !strings.Contains(squeeze(edit.Unit()), squeeze(bug[0])) || !p.Check(edit) {
					continue
				}
				if repaired, err := edit.Apply(); err != nil {
					t.Fatal(err)
				} else if string(repaired) == right {
					return
				}
			}
			t.Error("no candidate restores the original")
		})
	}
}
