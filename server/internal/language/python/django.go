package python

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

const (
	manageScript     = "manage.py"
	settingsVariable = "DJANGO_SETTINGS_MODULE"
)

// django is how a project sets Django up for its tests. It is zero for a project that does not.
type django struct {
	// OwnRunner says that Django's test runner does it, and not pytest-django or the tests themselves.
	OwnRunner bool `json:"own_runner"`
	// Script starts that runner from Folder. Without one, django-admin does.
	Script string `json:"script"`
	Folder string `json:"folder"`
	// Settings is a module, where nothing that a run reads would name it.
	Settings string `json:"settings"`
}

// namesSettings matches `DJANGO_SETTINGS_MODULE = tests.settings`, `--settings=tests.settings` and manage.py's own line.
var namesSettings = regexp.MustCompile(`(?:` + settingsVariable + `['"]?\]?\s*[=:,]\s*|--(?:settings|ds)[= ])['"]?([A-Za-z_][\w.]*)`)

func findDjango(base *tree.Tree, cfg *config.Config) django {
	found := django{Folder: ".", Script: djangoScript(base)}
	if found.Script == "" && !mentions(base, "django", "Django") {
		return django{}
	}
	isSetUp := slices.ContainsFunc(base.Paths(), func(name string) bool {
		return path.Base(name) == "conftest.py" && holds(base, name, "settings.configure(", "django.setup(", settingsVariable)
	})
	addopts := strings.Join(slices.Concat(pytestSetting(base, "addopts"), cfg.Test.Args), " ")
	if isSetUp || len(pytestSetting(base, settingsVariable)) > 0 || strings.Contains(addopts, "--ds") {
		return django{Script: found.Script}
	}
	found.Settings = settingsNamedIn(base, "tox.ini", "noxfile.py", "pyproject.toml", "Makefile")
	if found.Script == "" {
		found.Settings = cmp.Or(found.Settings, usualSettings(base))
	}
	if mentions(base, "pytest-django", "pytest_django") {
		found.Settings = cmp.Or(found.Settings, settingsNamedIn(base, found.Script), usualSettings(base))
		return found
	}
	found.OwnRunner = found.Script != "" || found.Settings != ""
	// People run manage.py from its own folder, which will do if no test lies outside it.
	if dir := path.Dir(found.Script); !slices.ContainsFunc(base.Paths(), func(name string) bool {
		return isPython(name) && hasTestName(name) && !strings.HasPrefix(name, dir+"/")
	}) && len(cfg.Test.Args) == 0 {
		found.Folder = dir
	}
	return found
}

// djangoScript finds the script nearest the top that runs Django's tests.
func djangoScript(base *tree.Tree) string {
	candidates := slices.DeleteFunc(base.Paths(), func(name string) bool {
		switch path.Base(name) {
		case manageScript:
			return strings.Count(name, "/") > 2 || config.Names("example* demo* doc* sample* *template* {{*").MatchAny(path.Dir(name)) ||
				!holds(base, name, "execute_from_command_line")
		case "runtests.py":
			return strings.Count(name, "/") > 1 || !holds(base, name, "django") || holds(base, name, "pytest") || base.Has("django/__init__.py")
		}
		return true
	})
	if len(candidates) == 0 {
		return ""
	}
	// Beside manage.py, a runtests.py is the one that knows about tests.
	return slices.MinFunc(candidates, func(a, b string) int {
		return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), strings.Compare(path.Base(b), path.Base(a)))
	})
}

func settingsNamedIn(base *tree.Tree, files ...string) string {
	for _, name := range files {
		for _, match := range namesSettings.FindAllStringSubmatch(stage.Text(base, name), -1) {
			// A Makefile may name the settings for production as well.
			module := "/" + strings.ReplaceAll(match[1], ".", "/")
			exists := slices.ContainsFunc(base.Paths(), func(file string) bool {
				return strings.HasSuffix("/"+file, module+".py") || strings.HasSuffix("/"+file, module+"/__init__.py")
			})
			if exists && (name == "tox.ini" || path.Base(name) == manageScript || strings.Contains(module, "test")) {
				return match[1]
			}
		}
	}
	return ""
}

func usualSettings(base *tree.Tree) string {
	for _, name := range []string{"tests/settings.py", "tests/test_settings.py", "test_settings.py", "testsettings.py", "tests/testapp/settings.py"} {
		if holds(base, name, "INSTALLED_APPS") {
			return dotted.Replace(strings.TrimSuffix(name, ".py"))
		}
	}
	return ""
}
