package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
)

// tapIndent is the width of one level of subtests.
const tapIndent = 4

// The parts of TAP, each with one that it matches.
var (
	// "not ok 2 - adds # TODO soon"
	tapResult = regexp.MustCompile(`^(not )?ok(?:[ \t]+(\d+))?(?:[ \t]+(?:-[ \t]+|-$)?(.*))?$`)
	// " # SKIP no disk"
	tapDirective = regexp.MustCompile(`(?i)(?:^|\s)#\s*(skip|todo|time=).*`)
	// "1..4"
	tapPlan = regexp.MustCompile(`^1\.\.(\d{1,9})\s*(#.*)?$`)

	tapEscapes = strings.NewReplacer(`\#`, "#", `\\`, `\`)
)

type tapPoint struct {
	depth   int
	name    string
	status  language.Status
	details []string
}

// tapReader follows TAP 12 to 14. Several streams may follow each other, as from several programs.
type tapReader struct {
	points []tapPoint
	// planned is the current stream's plan or -1, and seen counts its top-level points.
	planned, seen int
	plans         int
	unfinished    string
}

// TAP reads the Test Anything Protocol, and passes over the lines that are not part of it.
func TAP(data []byte) (Results, error) {
	if err := checkSize(data); err != nil {
		return Results{}, err
	}
	r := &tapReader{planned: -1}
	yamlIndent := -1
	// tape's points are assertions, named alike. Only the comment above them says which test they are in.
	isTape, heading := bytes.Contains(data, []byte("\n# pass  ")) && !bytes.Contains(data, []byte("# Subtest")), ""
	for line := range strings.Lines(strings.TrimPrefix(strings.ToValidUTF8(string(data), "\uFFFD"), "\uFEFF")) {
		line = strings.TrimRight(line, " \t\r\n")
		content := strings.TrimLeft(line, " ")
		indent := len(line) - len(content)
		if content != "" && indent < yamlIndent {
			yamlIndent = -1
		}
		switch {
		case yamlIndent >= 0:
			r.detail(content)
			if content == "..." && indent == yamlIndent {
				yamlIndent = -1
			}
		case content == "---" && indent > 0 && len(r.points) > 0:
			yamlIndent = indent
		case indent%tapIndent == 0 && tapResult.MatchString(content):
			if indent/tapIndent > MaxDepth {
				return Results{}, errTooDeep
			}
			p, number := r.readPoint(content)
			p.depth, p.name = indent/tapIndent, heading+p.name
			r.add(p, number == "1")
			if len(r.points) > MaxTests {
				return Results{}, errTooMany
			}
		case indent == 0 && tapPlan.MatchString(content):
			count, _ := strconv.Atoi(tapPlan.FindStringSubmatch(content)[1])
			r.plan(count)
		case strings.HasPrefix(strings.ToLower(content), "bail out!"):
			r.unfinished = cmp.Or(r.unfinished, text.Line(content, 200))
		case isTape && strings.HasPrefix(line, "# "):
			heading = text.Clip(line[2:], maxName) + Separator
		default:
			r.detail(content)
		}
	}
	if len(r.points)+r.plans == 0 && r.unfinished == "" {
		return Results{}, errors.New("it is not TAP: it has no plan and no results")
	}
	r.endStream()
	return Results{Tests: r.tests(), Unfinished: r.unfinished}, nil
}

// readPoint reads a line that tapResult matches. The number is empty if it has none.
func (r *tapReader) readPoint(line string) (p tapPoint, number string) {
	match := tapResult.FindStringSubmatch(line)
	failed, number, description := match[1] != "", match[2], match[3]
	directive := ""
	if found := tapDirective.FindStringSubmatch(description); found != nil {
		directive = strings.ToLower(found[1])
	}
	switch {
	case directive == "skip" || failed && directive == "todo":
		p.status = language.Skipped
	case failed:
		p.status = language.Failed
	default:
		p.status = language.Passed
	}
	title := tapEscapes.Replace(strings.TrimSpace(tapDirective.ReplaceAllString(description, "")))
	p.name = cmp.Or(title, "test "+cmp.Or(number, strconv.Itoa(r.seen+1)))
	return p, number
}

func (r *tapReader) detail(line string) {
	if last := len(r.points) - 1; last >= 0 && r.points[last].status == language.Failed && len(r.points[last].details) < 200 {
		r.points[last].details = append(r.points[last].details, line)
	}
}

func (r *tapReader) add(p tapPoint, isFirst bool) {
	if p.depth == 0 {
		if isFirst && (r.seen > 0 || r.planned == 0) {
			r.endStream()
		}
		r.seen++
	}
	r.points = append(r.points, p)
}

func (r *tapReader) plan(count int) {
	if r.planned >= 0 {
		r.endStream()
	}
	r.planned = count
	r.plans++
}

func (r *tapReader) endStream() {
	switch {
	case r.planned < 0 && r.seen > 0:
		r.unfinished = cmp.Or(r.unfinished, "the results have no plan (1..N), so some may be missing")
	case r.planned >= 0 && r.planned != r.seen:
		r.unfinished = cmp.Or(r.unfinished, fmt.Sprintf("the plan is for %s, but %d reported", text.Count(r.planned, "test"), r.seen))
	}
	r.planned, r.seen = -1, 0
}

// tests names each point after its parents, which follow it in the stream.
func (r *tapReader) tests() []Test {
	tests := make([]Test, len(r.points))
	var parents []string
	for i := len(r.points) - 1; i >= 0; i-- {
		p := r.points[i]
		parents = append(parents[:min(p.depth, len(parents))], text.Clip(p.name, maxName))
		tests[i] = Test{Name: strings.Join(parents, Separator), Outcome: language.Outcome{Status: p.status}}
		if p.status == language.Failed {
			tests[i].Output = strings.TrimSpace("not ok " + p.name + "\n" + strings.Join(p.details, "\n"))
			tests[i].Failure = tapFailure(p.details)
		}
	}
	return tests
}

// tapFailure keeps the diagnostics that are the same on every run: not times, stacks or totals.
func tapFailure(details []string) string {
	kept := []string{"not ok"}
	for _, line := range details {
		word, _, _ := strings.Cut(strings.TrimLeft(line, "# "), " ")
		switch word {
		case "stack:", "at", "...", "Subtest:", "tests", "Looks":
			return strings.Join(kept, "\n")
		case "duration_ms:", "time:", "location:":
		default:
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n")
}
