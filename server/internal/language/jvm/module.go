package jvm

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// module is one run of tests that the build would make, as DescribeTests.java or describe.gradle wrote it down.
type module struct {
	settings map[string][]string
	// classes names the classes that may be tests, and canaries those that were planted.
	classes, canaries []string
}

func readModule(description string) *module {
	m := &module{settings: map[string][]string{}}
	for entry := range strings.SplitSeq(description, "\x00") {
		if key, value, _ := strings.Cut(entry, "="); value != "" {
			m.settings[key] = append(m.settings[key], value)
		}
	}
	return m
}

func (m *module) setting(key string) string { return cmp.Or(m.settings[key]...) }

// dir is its folder in the tree.
func (m *module) dir() string {
	return path.Clean("./" + strings.TrimPrefix(m.setting("module"), sandbox.WorkDir))
}

func (m *module) holds(file string) bool {
	return m.dir() == "." || strings.HasPrefix(file, m.dir()+"/")
}

// name is its key in Report.Packages.
func (m *module) name() string { return path.Join(m.dir(), m.setting("name")) }

// prefix starts the ids of its tests.
func (m *module) prefix() string {
	if m.name() == "." {
		return ""
	}
	return m.name() + ":"
}

// version gives that of a library on the class path, or "".
func (m *module) version(artifact string) string {
	for _, entry := range m.settings["classpath"] {
		rest, found := strings.CutPrefix(path.Base(entry), artifact+"-")
		if found && rest != "" && rest[0] >= '0' && rest[0] <= '9' {
			return strings.TrimSuffix(rest, ".jar")
		}
	}
	return ""
}

func junitJar(version string) string {
	return snapshotDir + "/lib/junit-platform-console-standalone-" + cmp.Or(version, defaultJUnit) + ".jar"
}

// oldJUnit matches a release that the vintage engine refuses. Its own JUnit 4.13 runs those tests.
var oldJUnit = regexp.MustCompile(`/junit-(dep-)?(3\.|4\.(\d|10|11)\b)[^/]*$`)

// classpath ends with the launcher, and with whichever engines the project leaves to its build tool.
func (m *module) classpath() []string {
	own := slices.DeleteFunc(slices.Clone(m.settings["classpath"]), oldJUnit.MatchString)
	return append(own, canaryDir, snapshotDir+"/launcher", junitJar(m.version("junit-platform-commons")))
}

// list splits settings that may hold several values, with commas between them.
func (m *module) list(key string) (values []string) {
	for _, value := range m.settings[key] {
		parts := strings.Split(value, ",")
		if strings.Contains(value, "%regex[") {
			parts = []string{value}
		}
		for _, part := range parts {
			if part = strings.TrimSpace(part); part != "" && part[0] != '#' {
				values = append(values, part)
			}
		}
	}
	return values
}

// picks reports whether the build would look for tests in a class, such as "shop/CartTest".
func (m *module) picks(class string) bool {
	includes, excludes := m.list("include"), m.list("exclude")
	if len(excludes) == 0 {
		excludes = []string{"*$*"}
	}
	for _, pattern := range includes {
		if negated, found := strings.CutPrefix(pattern, "!"); found {
			excludes = append(excludes, negated)
		}
	}
	if len(includes) == 0 {
		includes = []string{"Test*", "*Test", "*Tests", "*TestCase"}
	}
	matches := func(pattern string) bool { return matchesPath(pattern, class) }
	isNamed := func(pattern string) bool { return matchesName(pattern, class) }
	names := m.settings["includedName"]
	return slices.ContainsFunc(includes, matches) && !slices.ContainsFunc(excludes, matches) && !strings.HasSuffix(class, "-info") &&
		(names == nil || slices.ContainsFunc(names, isNamed)) && !slices.ContainsFunc(m.settings["excludedName"], isNamed)
}

// classExtension matches how a pattern may end: ".java", ".class", ".*".
var classExtension = regexp.MustCompile(`\.(java|class|kt|groovy|scala|\*)$`)

// matchesPath takes Surefire's patterns, and Gradle's: "**/*IT.java", "shop.slow.*", "%regex[.*IT.class]".
func matchesPath(pattern, class string) bool {
	if expression, found := strings.CutPrefix(pattern, "%regex["); found {
		matched, _ := regexp.MatchString("^(?:"+strings.TrimSuffix(expression, "]")+")$", class+".class")
		return matched
	}
	glob := strings.ReplaceAll(classExtension.ReplaceAllString(pattern, ""), ".", "/")
	return doublestar.MatchUnvalidated("**/"+glob, class) || doublestar.MatchUnvalidated("**/"+strings.TrimSuffix(glob, "/")+"/**/*", class) && !strings.HasSuffix(glob, "*")
}

// matchesName takes a pattern of Gradle's filter, as far as it names classes: "*IT", "shop.slow.*".
func matchesName(pattern, class string) bool {
	glob := strings.TrimSuffix(pattern, ".*")
	dotted := strings.ReplaceAll(class, "/", ".")
	return doublestar.MatchUnvalidated(glob, dotted) || doublestar.MatchUnvalidated(glob+".*", dotted) || doublestar.MatchUnvalidated(glob, path.Base(class))
}
