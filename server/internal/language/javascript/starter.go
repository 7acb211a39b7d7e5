package javascript

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/config/projectfile"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// npmStarter keeps the arguments that the project's own test script gives its runner.
func npmStarter(base *tree.Tree) string {
	const report = "/scratch/report.xml"
	reporters := map[string]string{
		"jest":   "--ci --coverage=false --reporters=jest-junit",
		"vitest": "--run --coverage.enabled=false --reporter=junit --outputFile=" + report,
		"mocha":  "--reporter xunit",
		"ava":    "--tap",
		"tap":    "--reporter=tap",
		"tape":   "",
	}
	scripts := scriptsOf(base)
	for _, script := range []string{scripts["test"], scripts["test:unit"], scripts["unit"], scripts["tests-only"], wrappedRunner(base)} {
		for _, command := range projectfile.Script(script) {
			words := command.Typed
			at := slices.IndexFunc(words, func(word string) bool { _, known := reporters[word]; return known })
			if at < 0 {
				continue
			}
			tool, install, settings := words[at], npmInstall(base, false)[2], "  format: tap\n"
			// Variables stay, and wrappers such as nyc and cross-env go.
			line := slices.DeleteFunc(words[:at:at], func(word string) bool { return !strings.Contains(word, "=") || word[0] == '-' })
			line = append(line, withoutReporter(words[at:])...)
			switch tool {
			case "mocha":
				settings = "  format: junit\n"
			case "jest", "vitest":
				settings = "  report: " + report + "\n"
			}
			if tool == "jest" {
				install += "; npm install --no-save --legacy-peer-deps jest-junit"
				settings += "env: {JEST_JUNIT_OUTPUT_FILE: " + report + `, JEST_JUNIT_SUITE_NAME: "{filepath}", JEST_JUNIT_CLASSNAME: "{classname}", JEST_JUNIT_TITLE: "{title}"}` + "\n"
			}
			if scripts["build"] != "" {
				settings += "# If the tests import built files:\n# build: npm run build\n"
			}
			return fmt.Sprintf("# Only prepare has the network.\nprepare: %s\ntest:\n  command: %s\n%s",
				install, quoted(strings.TrimSpace(strings.Join(line, " ")+" "+reporters[tool])), settings)
		}
	}
	return ""
}

// wrappedRunner names the runner behind a test script that does not, by what the project imports or installs.
func wrappedRunner(base *tree.Tree) string {
	for _, name := range base.Paths() {
		file, _ := base.File(name)
		for _, tool := range []string{"vitest", "jest", "mocha"} {
			if (name == "package.json" || isJavaScript(name) && isTest(name)) && base.Has("package.json") &&
				strings.Contains(strings.ReplaceAll(string(file.Data), "'", `"`), `"`+tool+`"`) {
				return tool
			}
		}
	}
	return ""
}

func withoutReporter(words []string) []string {
	var kept []string
	for i := 0; i < len(words); i++ {
		switch flag, _, joined := strings.Cut(words[i], "="); flag {
		case "-R", "--reporter", "--reporters":
			if !joined {
				i++
			}
		case "--bail", "-b", "--watch", "--watchAll", "--coverage", "--run", "--ci":
		default:
			kept = append(kept, words[i])
		}
	}
	return kept
}

// quoted returns a line as a YAML string, plain where it can be.
func quoted(line string) string {
	if !strings.Contains(line, ": ") && !strings.Contains(line, " #") {
		return line
	}
	encoded, _ := json.Marshal(line)
	return string(encoded)
}
