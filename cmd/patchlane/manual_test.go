package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// manual maps each page's path to its text.
func manual(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("../../docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(content)
	}
	return pages
}

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	link, heading, punctuation := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	pages, anchors := manual(t), map[string]bool{}
	for path, page := range pages {
		for _, found := range heading.FindAllStringSubmatch(page, -1) {
			anchors[path+"#"+strings.ReplaceAll(strings.ToLower(punctuation.ReplaceAllString(found[1], "")), " ", "-")] = true
		}
	}
	changelog, err := os.ReadFile("../../CHANGELOG.md")
	if err != nil {
		t.Fatal(err)
	}
	pages["../../CHANGELOG.md"] = string(changelog)
	for path, page := range pages {
		for _, found := range link.FindAllStringSubmatch(page, -1) {
			target := path
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(path), found[1])
			}
			if _, err := os.Stat(target); err != nil || found[2] != "" && !anchors[target+"#"+found[2]] {
				t.Errorf("%s: nothing is at %s", path, found[0][1:])
			}
		}
	}
}

func TestEveryCommandAndFlagInTheManualExists(t *testing.T) {
	line := regexp.MustCompile("(?m)(?:^ *|[`(])patchlane ([a-z][^`|#)\n]*)")
	for path, page := range manual(t) {
		for _, found := range line.FindAllStringSubmatch(page, -1) {
			root, words := newRootCommand(), strings.Fields(found[1])
			root.InitDefaultHelpCmd()
			command, rest, err := root.Find(words)
			if err != nil || command.HasSubCommands() && !command.Runnable() && len(rest) > 0 && rest[0] != strings.ToUpper(rest[0]) {
				t.Errorf("%s: there is no command `patchlane %s`", path, found[1])
				continue
			}
			for _, word := range rest {
				if name, ok := strings.CutPrefix(word, "--"); ok && command.Flag(strings.Split(name, "=")[0]) == nil {
					t.Errorf("%s: %s has no flag %s", path, command.CommandPath(), word)
				}
			}
		}
	}
}
