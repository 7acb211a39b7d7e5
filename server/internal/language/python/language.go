// Package python runs Python tests under pytest, those written for unittest and Django too.
// Dependencies go into a snapshot, the project itself is never installed, and a plugin reports each
// test on a pipe that nothing can rewrite.
package python

import (
	"embed"
	"path"
	"regexp"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Language is Python.
type Language struct{}

var _ interface {
	language.Language
	language.Tester
	language.TestLister
	language.Carrier
	language.Declarer
	language.FaultReader
	language.ManifestReader
	language.CommentReader
	stage.Managed
} = Language{}

//go:embed install/*.py launch/*.py launch/*/*.py read/*.py
var scripts embed.FS

func scriptsIn(folder string) *tree.Tree { return stage.Embedded(scripts).Sub(folder) }

// Conventions implements language.Language.
func (Language) Conventions() *config.Conventions { return conventions }

// PackageManagers implements stage.Managed.
func (Language) PackageManagers() stage.PackageManagers {
	return stage.PackageManagers{
		Env:       []string{"PIP_DISABLE_PIP_VERSION_CHECK=1"},
		NoScripts: []string{"PIP_ONLY_BINARY=:all:"},
		Programs:  stage.Dir + "/python/bin",
	}
}

// HasCanaries implements language.Tester.
func (Language) HasCanaries(*config.Config) bool { return true }

// Manual implements language.Tester.
func (Language) Manual(files *tree.Tree, cfg *config.Config) language.Manual {
	install := []string{"python3", "-m", "pip", "install", "pytest"}
	if files.Has("requirements.txt") {
		install = append(install, "-r", "requirements.txt")
	}
	const locate = `import os, site, sys
own = site.getusersitepackages()
print(os.path.dirname(sys.executable), sys.prefix, sys.base_prefix, own, "PYTHONPATH=" + own, sep="\n")`
	manual := language.Manual{
		Image: "python:3", Tools: []string{"python3"}, Install: [][]string{install}, Locate: []string{"python3", "-c", locate}, Check: checkWithPytest,
	}
	if django := findDjango(files, cfg); django.OwnRunner && path.Base(django.Script) == manageScript {
		manual.Check = func(id string) language.Check {
			label := dotted.Replace(strings.TrimPrefix(id, path.Dir(django.Script)+"/"))
			return language.Check{Command: []string{"python3", "-B", django.Script, "test", "--noinput", label}, Passed: "^OK$", Failed: `^FAILED \(`}
		}
	}
	return manual
}

func checkWithPytest(id string) language.Check {
	line := " " + regexp.QuoteMeta(id) + `($| |\[)`
	command := []string{"python3", "-B", "-m", "pytest", "-p", "no:cacheprovider", "--color=no", "-rA", id}
	return language.Check{Command: command, Passed: "^PASSED" + line, Failed: "^FAILED" + line}
}
