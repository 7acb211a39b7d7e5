package jvm

import (
	"context"
	"encoding/xml"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
)

const coverageFile = sandbox.TempDir + "/jacoco.exec"

// covered maps a name as JaCoCo gives it, such as "shop/Cart.java", to the file to be covered.
func (s *suite) covered(selection language.Selection) map[string]string {
	files := map[string]string{}
	for _, name := range s.Plan.Cover {
		if selection.Cover && config.ConventionsOf(name) == conventions {
			files[inPackage(s.Plan.Files, name)] = name
		}
	}
	return files
}

// coverageAgent measures the packages of the covered files, since a file may hold classes of any name.
func (s *suite) coverageAgent(selection language.Selection) []string {
	var patterns []string
	for name := range s.covered(selection) {
		patterns = append(patterns, path.Join(path.Dir(name), "*"))
	}
	if len(patterns) == 0 {
		return nil
	}
	slices.Sort(patterns)
	return []string{"-javaagent:" + snapshotDir + "/lib/org.jacoco.agent-" + jacoco + "-runtime.jar=destfile=" + coverageFile + ",includes=" + strings.Join(patterns, ":")}
}

type jacocoReport struct {
	Packages []struct {
		Name  string `xml:"name,attr"`
		Files []struct {
			Name  string `xml:"name,attr"`
			Lines []struct {
				Number  int `xml:"nr,attr"`
				Covered int `xml:"ci,attr"`
			} `xml:"line"`
		} `xml:"sourcefile"`
	} `xml:"package"`
}

// readCoverage gives the lines that the last module's processes ran, or nil where that is not known.
func (s *suite) readCoverage(ctx context.Context, selection language.Selection) (language.Lines, error) {
	covered := s.covered(selection)
	var folders []string
	for name, file := range covered {
		for _, m := range s.modules {
			for _, dir := range m.settings["classes"] {
				_, exists := slices.BinarySearch(s.Built, path.Join(dir, path.Dir(name)))
				if exists && m.holds(file) {
					folders = append(folders, path.Join(dir, path.Dir(name)))
				}
			}
		}
	}
	if len(folders) == 0 {
		return nil, nil
	}
	const script = `java -XX:TieredStopAtLevel=1 -jar "$@" "$0" --quiet --xml "$0.xml" && cat "$0.xml"; rm -f "$0" "$0.xml"`
	args := []string{"sh", "-c", script, coverageFile, snapshotDir + "/lib/org.jacoco.cli-" + jacoco + "-nodeps.jar", "report"}
	slices.Sort(folders)
	for _, folder := range slices.Compact(folders) {
		args = append(args, "--classfiles", folder)
	}
	result, err := s.Box.Exec(ctx, sandbox.Command{Args: args})
	var report jacocoReport
	if err != nil || xml.Unmarshal(result.Stdout, &report) != nil {
		return nil, err
	}
	lines := language.Lines{}
	for _, pkg := range report.Packages {
		for _, source := range pkg.Files {
			if file := covered[path.Join(pkg.Name, source.Name)]; file != "" {
				lines[file] = map[int]bool{}
				for _, line := range source.Lines {
					lines[file][line.Number] = line.Covered > 0
				}
			}
		}
	}
	return lines, nil
}
