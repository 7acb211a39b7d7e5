package jvm

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/language/jvm/outline"
	"github.com/patchlane/patchlane/server/internal/tree"
)

func onlyJava(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return path.Ext(name) != ".java" })
}

// Declare implements language.Declarer, for Java.
func (Language) Declare(ctx context.Context, changed language.Sources, parent *tree.Tree, tests []string) (map[string]tree.File, error) {
	names := onlyJava(changed.Names)
	if len(names) == 0 {
		return nil, nil
	}
	var sources []string
	for _, name := range names {
		sources = append(sources, stage.Text(parent, name), string(changed.Read(name)))
	}
	for _, name := range onlyJava(tests) {
		sources = append(sources, stage.Text(parent, name))
	}
	outlines, err := outline.Read(ctx, changed.Reader, sources)
	if err != nil {
		return nil, err
	}
	d := &declarer{used: map[string]bool{}, usedBySource: map[string]bool{}}
	for _, member := range slices.Concat(outlines[2*len(names):]...) {
		for _, name := range member.Uses {
			d.used[name] = true
		}
	}
	for {
		known := len(d.usedBySource)
		declared := map[string]tree.File{}
		for i, name := range names {
			if source := d.file(sources[2*i], sources[2*i+1], outlines[2*i], outlines[2*i+1]); source != sources[2*i] {
				declared[name] = tree.File{Data: []byte(source), Mode: changed.Files.Mode(name)}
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
	if m.Kind != "type" && strings.Contains(m.Modifiers, "@Override") || m.Start < 0 || m.End < m.Start {
		return false
	}
	return isIn(d.usedBySource) || isIn(d.used) && m.Kind != "import" && !strings.Contains(m.Modifiers, "private")
}

func (d *declarer) give(members ...outline.Member) {
	for _, m := range members {
		for _, name := range m.Uses {
			d.usedBySource[name] = true
		}
	}
}

var packageStatement = regexp.MustCompile(`(?m)^\s*package\s+[\w.]+\s*;`)

func (d *declarer) file(before, after string, old, now []outline.Member) string {
	if before == "" {
		if !slices.ContainsFunc(now, func(m outline.Member) bool { return m.Kind == "type" && d.wants(m) }) {
			return ""
		}
		d.give(now...)
		return after
	}
	inserted := map[int]string{}
	top := 0
	if at := packageStatement.FindStringIndex(before); at != nil {
		top = at[1]
	}
	d.members(after, old, now, top, len(before), inserted)
	var declared strings.Builder
	for at := range len(before) {
		declared.WriteString(inserted[at] + before[at:at+1])
	}
	return declared.String() + inserted[len(before)]
}

// members notes, by offset in the old file, the new members to insert: imports at top, and most others at end.
func (d *declarer) members(after string, old, now []outline.Member, top, end int, inserted map[int]string) {
	lastConstant := 0
	for _, m := range old {
		if m.Kind == "constant" {
			lastConstant = m.End
		}
	}
	for _, m := range now {
		at := slices.IndexFunc(old, func(o outline.Member) bool { return o.Kind == m.Kind && o.Name == m.Name && o.Detail == m.Detail })
		if at >= 0 {
			d.members(after, old[at].Members, m.Members, top, old[at].End-1, inserted)
			continue
		}
		if !d.wants(m) && (m.Name != "*" || len(d.usedBySource) == 0) {
			continue
		}
		d.give(m)
		switch text := after[m.Start:m.End]; {
		case m.Kind == "import":
			inserted[top] += " " + text
		case m.Kind == "constant":
			inserted[lastConstant] += ", " + text
		case lastConstant > 0:
			// An enum's constants may not have ended with a semicolon yet.
			inserted[end] += ";\n" + text + "\n"
		default:
			inserted[end] += "\n" + text + "\n"
		}
	}
}
