package jvm

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/language/jvm/kotlin"
	"github.com/patchlane/patchlane/server/internal/language/jvm/outline"
	"github.com/patchlane/patchlane/server/internal/tree"
)

func onlyJava(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return path.Ext(name) != ".java" })
}

func isOutlined(name string) bool { return path.Ext(name) == ".java" || path.Ext(name) == ".kt" }

// outlined is a file of Java or Kotlin, with its members.
type outlined struct {
	name, source string
	members      []outline.Member
}

func readOutlines(ctx context.Context, reader language.Reader, files []*outlined) error {
	var java []*outlined
	var sources []string
	for _, file := range files {
		if path.Ext(file.name) == ".kt" {
			file.members = kotlin.Outline(file.source)
		} else {
			java, sources = append(java, file), append(sources, file.source)
		}
	}
	outlines, err := outline.Read(ctx, reader, sources)
	for i, members := range outlines {
		java[i].members = members
	}
	return err
}

// Declare implements language.Declarer, for Java and Kotlin.
func (Language) Declare(ctx context.Context, changed language.Sources, parent *tree.Tree, tests []string) (map[string]tree.File, error) {
	in := func(files *tree.Tree, names []string) (found []*outlined) {
		for _, name := range names {
			if isOutlined(name) {
				found = append(found, &outlined{name: name, source: stage.Text(files, name)})
			}
		}
		return found
	}
	before, after, testFiles := in(parent, changed.Names), in(changed.Files, changed.Names), in(parent, tests)
	if len(after) == 0 {
		return nil, nil
	}
	if err := readOutlines(ctx, changed.Reader, slices.Concat(before, after, testFiles)); err != nil {
		return nil, err
	}
	d := &declarer{used: map[string]bool{}, usedBySource: map[string]bool{}, givenMembers: map[string]bool{}}
	for _, file := range testFiles {
		for _, member := range file.members {
			note(d.used, member.Uses)
		}
	}
	for {
		known := d.size()
		declared := map[string]tree.File{}
		for i, old := range before {
			if source := d.file(old, after[i]); source != old.source {
				declared[old.name] = tree.File{Data: []byte(source), Mode: changed.Files.Mode(old.name)}
			}
		}
		if known == d.size() {
			return declared, nil
		}
	}
}

// declarer holds the names that tests use, and those that the declarations given so far do.
// givenMembers holds the signatures of those that are methods or fields.
type declarer struct{ used, usedBySource, givenMembers map[string]bool }

func (d *declarer) size() int { return len(d.usedBySource) + len(d.givenMembers) }

func (d *declarer) wants(m outline.Member) bool {
	bare, _, _ := strings.Cut(m.Name, "/")
	isIn := func(names map[string]bool) bool {
		return names[m.Name] || names[bare+"/any"] || m.Kind == "import" && names[bare+"/variadic"]
	}
	switch {
	case m.Name == "" || m.Start < 0 || m.End < m.Start:
		return false
	case m.Kind != "type" && strings.Contains(strings.ToLower(m.Modifiers), "override"):
		// To override an old method changes what old code does.
		return d.givenMembers[signature(m)]
	case m.Name == outline.Companion && slices.ContainsFunc(m.Members, d.wants):
		return true
	}
	return isIn(d.usedBySource) || isIn(d.used) && m.Kind != "import" && !strings.Contains(m.Modifiers, "private")
}

func signature(m outline.Member) string { return m.Name + " " + m.Detail }

func (d *declarer) give(members ...outline.Member) {
	for _, m := range members {
		note(d.usedBySource, m.Uses)
		if m.Kind == "method" || m.Kind == "field" {
			d.givenMembers[signature(m)] = true
		}
	}
}

func note(set map[string]bool, names []string) {
	for _, name := range names {
		set[name] = true
	}
}

func (d *declarer) file(before, after *outlined) string {
	if before.source == "" {
		if !slices.ContainsFunc(after.members, func(m outline.Member) bool { return m.Kind != "import" && d.wants(m) }) {
			return ""
		}
		d.give(after.members...)
		return after.source
	}
	edit := &insertions{declarer: d, before: before.source, after: after.source, at: map[int]string{}, endsWithLine: path.Ext(before.name) == ".kt"}
	if _, end := packageOf(before.source); end > 0 {
		edit.top = end
	} else if len(before.members) > 0 {
		edit.top = max(before.members[0].Start, 0)
	}
	edit.members(before.members, after.members, len(before.source))
	var declared strings.Builder
	from := 0
	for _, at := range slices.Sorted(maps.Keys(edit.at)) {
		declared.WriteString(before.source[from:at] + edit.at[at])
		from = at
	}
	return declared.String() + before.source[from:]
}

// insertions holds the new members of one file, by their offset in the old one.
type insertions struct {
	*declarer
	before, after string
	at            map[int]string
	// top is where imports go.
	top int
	// endsWithLine is set where a statement has no semicolon.
	endsWithLine bool
}

// members adds those of one scope, most of them at its end.
func (e *insertions) members(old, now []outline.Member, end int) {
	lastConstant := 0
	for _, m := range old {
		if m.Kind == "constant" {
			lastConstant = m.End
		}
	}
	for _, m := range now {
		at := slices.IndexFunc(old, func(o outline.Member) bool { return o.Kind == m.Kind && signature(o) == signature(m) })
		if at >= 0 {
			e.within(old[at], m)
			continue
		}
		if !e.wants(m) && (m.Name != "*" || len(e.usedBySource) == 0) {
			continue
		}
		e.give(m)
		switch text := e.after[m.Start:m.End]; {
		case m.Kind == "import" && e.endsWithLine:
			e.at[e.top] += "\n" + text + "\n"
		case m.Kind == "import":
			e.at[e.top] += " " + text
		case m.Kind == "constant":
			e.at[lastConstant] += ", " + text
		case lastConstant > 0:
			// An enum's constants may not have ended with a semicolon yet.
			e.at[end] += ";\n" + text + "\n"
		default:
			e.at[end] += "\n" + text + "\n"
		}
	}
}

func (e *insertions) within(old, now outline.Member) {
	if len(now.Members) == 0 || old.End < 1 {
		return
	}
	if e.before[old.End-1] == '}' {
		e.members(old.Members, now.Members, old.End-1)
		return
	}
	// A Kotlin class may have had no body.
	if e.members(nil, now.Members, old.End); e.at[old.End] != "" {
		e.at[old.End] = " {" + e.at[old.End] + "}"
	}
}
