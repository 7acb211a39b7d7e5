package jvm

import (
	"context"
	"path"
	"regexp"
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
	d := &declarer{used: map[string]bool{}, usedBySource: map[string]bool{}}
	for _, file := range testFiles {
		for _, member := range file.members {
			note(d.used, member.Uses)
		}
	}
	for {
		known := len(d.usedBySource)
		declared := map[string]tree.File{}
		for i, old := range before {
			if source := d.file(old, after[i]); source != old.source {
				declared[old.name] = tree.File{Data: []byte(source), Mode: changed.Files.Mode(old.name)}
			}
		}
		if known == len(d.usedBySource) {
			return declared, nil
		}
	}
}

// declarer holds the names that tests use, and those that the declarations given so far do.
type declarer struct{ used, usedBySource map[string]bool }

func (d *declarer) wants(m outline.Member) bool {
	bare, _, _ := strings.Cut(m.Name, "/")
	isIn := func(names map[string]bool) bool {
		return names[m.Name] || names[bare+"/any"] || m.Kind == "import" && names[bare+"/variadic"]
	}
	// A method that overrides another changes what old code does.
	if m.Kind != "type" && strings.Contains(strings.ToLower(m.Modifiers), "override") || m.Name == "" || m.Start < 0 || m.End < m.Start {
		return false
	}
	return isIn(d.usedBySource) || isIn(d.used) && m.Kind != "import" && !strings.Contains(m.Modifiers, "private")
}

func (d *declarer) give(members ...outline.Member) {
	for _, m := range members {
		note(d.usedBySource, m.Uses)
	}
}

func note(set map[string]bool, names []string) {
	for _, name := range names {
		set[name] = true
	}
}

var packageStatement = regexp.MustCompile(`(?m)^\s*package\s+[\w.]+(\s*;)?`)

func (d *declarer) file(before, after *outlined) string {
	if before.source == "" {
		if !slices.ContainsFunc(after.members, func(m outline.Member) bool { return m.Kind != "import" && d.wants(m) }) {
			return ""
		}
		d.give(after.members...)
		return after.source
	}
	edit := &insertions{declarer: d, before: before.source, after: after.source, at: map[int]string{}, endsWithLine: path.Ext(before.name) == ".kt"}
	if at := packageStatement.FindStringIndex(before.source); at != nil {
		edit.top = at[1]
	}
	edit.members(before.members, after.members, len(before.source))
	var declared strings.Builder
	for at := range len(before.source) {
		declared.WriteString(edit.at[at] + before.source[at:at+1])
	}
	return declared.String() + edit.at[len(before.source)]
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
		at := slices.IndexFunc(old, func(o outline.Member) bool { return o.Kind == m.Kind && o.Name == m.Name && o.Detail == m.Detail })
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
