package intake

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
)

var (
	sarifPlaceholder = regexp.MustCompile(`\{\{|\}\}|\{\d+\}`)
	// ruleFolders is what Semgrep puts before a rule's name.
	ruleFolders = regexp.MustCompile(`^(?:[a-z][a-z_-]*\.)+`)
)

// sarifRun is one tool's run, with its tables read once.
type sarifRun struct {
	tool       string
	driver     []gjson.Result
	extensions [][]gjson.Result
	byID       map[string]gjson.Result
	artifacts  []gjson.Result
	bases      map[string]gjson.Result
	roots      []string
}

// sarifGroup is the results of one rule, which become one finding.
type sarifGroup struct {
	finding *pb.Finding
	results []string
}

func readSARIF(document gjson.Result, options Options) ([]*pb.Finding, error) {
	if version := document.Get("version").String(); !strings.HasPrefix(version, "2.1") {
		return nil, fmt.Errorf("it is SARIF version %q, and only 2.1 can be read", version)
	}
	groups, counts, chosen := map[string]*sarifGroup{}, map[string]int{}, map[string]bool{}
	for _, written := range document.Get("runs").Array() {
		run := newSARIFRun(written, options.Root)
		for _, result := range written.Get("results").Array() {
			if !isOpenResult(result) {
				continue
			}
			id, rule := run.ruleOf(result)
			counts[id]++
			wanted := len(options.Rules) == 0
			for _, name := range options.Rules {
				if strings.EqualFold(name, id) || strings.HasSuffix(id, "."+name) || name == rule.Get("name").String() {
					wanted, chosen[name] = true, true
				}
			}
			if !wanted {
				continue
			}
			key := run.tool + " " + id
			if groups[key] == nil {
				groups[key] = &sarifGroup{finding: run.finding(id, rule, result)}
			}
			run.add(groups[key], rule, result)
		}
	}
	if len(counts) == 0 {
		return nil, errors.New("it has no open results")
	}
	if i := slices.IndexFunc(options.Rules, func(name string) bool { return !chosen[name] }); i >= 0 {
		return nil, fmt.Errorf("no result has the rule %q; its rules are %s", options.Rules[i], text.Line(strings.Join(slices.Sorted(maps.Keys(counts)), ", "), 2000))
	}
	var findings []*pb.Finding
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		group := groups[key]
		listing := strings.Join(group.results, "\n")
		group.finding.Evidence = []*pb.Exhibit{{Name: text.Count(len(group.results), "result"), Text: text.Clip(listing, maxExhibit)}}
		// The same scan again joins its incident; a new result of the same rule does not.
		slices.Sort(group.results)
		group.finding.DedupKey = fmt.Sprintf("sarif:%x", sha256.Sum256([]byte(key+strings.Join(group.results, "\n"))))
		findings = append(findings, group.finding)
	}
	return findings, nil
}

// isOpenResult leaves out checks that passed, and results that are gone or were dismissed.
func isOpenResult(result gjson.Result) bool {
	dismissed := slices.ContainsFunc(result.Get("suppressions").Array(), func(s gjson.Result) bool {
		return cmp.Or(s.Get("status").String(), "accepted") == "accepted"
	})
	kind := result.Get("kind").String()
	return result.IsObject() && !dismissed && result.Get("baselineState").String() != "absent" &&
		kind != "pass" && kind != "notApplicable" && kind != "informational"
}

func newSARIFRun(written gjson.Result, root string) *sarifRun {
	run := &sarifRun{
		tool: written.Get("tool.driver.name").String(), driver: written.Get("tool.driver.rules").Array(),
		byID: map[string]gjson.Result{}, artifacts: written.Get("artifacts").Array(), bases: written.Get("originalUriBaseIds").Map(),
		roots: []string{uriPath(written.Get("invocations.0.workingDirectory.uri").String()), root},
	}
	for _, extension := range written.Get("tool.extensions").Array() {
		run.extensions = append(run.extensions, extension.Get("rules").Array())
	}
	for _, rule := range slices.Concat(append(run.extensions, run.driver)...) {
		run.byID[rule.Get("id").String()] = rule
	}
	return run
}

func element[T any](list []T, index gjson.Result) (found T) {
	if i := index.Int(); index.Exists() && 0 <= i && i < int64(len(list)) {
		return list[i]
	}
	return found
}

func (r *sarifRun) ruleOf(result gjson.Result) (id string, rule gjson.Result) {
	id = cmp.Or(result.Get("ruleId").String(), result.Get("rule.id").String())
	if rule, ok := r.byID[id]; ok {
		return id, rule
	}
	rules := r.driver
	if component := result.Get("rule.toolComponent.index"); component.Exists() {
		rules = element(r.extensions, component)
	}
	if rule = element(rules, result.Get("ruleIndex")); !rule.Exists() {
		rule = element(rules, result.Get("rule.index"))
	}
	return cmp.Or(id, rule.Get("id").String(), "unnamed"), rule
}

func (r *sarifRun) finding(id string, rule, first gjson.Result) *pb.Finding {
	message := sarifMessage(first.Get("message"), rule)
	summary := rule.Get("shortDescription.text").String()
	if summary == "" || strings.Contains(summary, id) {
		summary = cmp.Or(message, summary, "a result with no message")
	}
	return &pb.Finding{
		Title:       text.Line(ruleFolders.ReplaceAllString(id, "")+": "+summary, 200),
		Description: paragraphs(message, rule.Get("fullDescription.text").String(), rule.Get("help.text").String(), rule.Get("helpUri").String()),
		Source:      text.Line(strings.TrimSpace(r.tool+" "+id), 200),
		Severity:    pb.Severity_SEVERITY_LOW,
	}
}

func (r *sarifRun) add(group *sarifGroup, rule, result gjson.Result) {
	f, message := group.finding, sarifMessage(result.Get("message"), rule)
	f.Severity = min(f.Severity, sarifSeverity(rule, result))
	first := result.Get("locations.0.physicalLocation")
	group.results = append(group.results, strings.TrimSpace(fmt.Sprintf("%s:%d: %s\n%s",
		r.path(first.Get("artifactLocation")), first.Get("region.startLine").Int(), message, first.Get("region.snippet.text").String())))
	for _, where := range []string{"locations", "codeFlows.#.threadFlows.#.locations.#.location", "stacks.#.frames.#.location", "relatedLocations"} {
		if len(f.Leads) == maxLeads {
			return
		}
		for _, location := range result.Get(where + `|@flatten:{"deep":true}`).Array() {
			if file := r.path(location.Get("physicalLocation.artifactLocation")); file != "" {
				line := int32(location.Get("physicalLocation.region.startLine").Int())
				addLead(f, &pb.Lead{Path: file, Line: line, Note: cmp.Or(sarifMessage(location.Get("message"), rule), message)})
			}
		}
	}
}

func (r *sarifRun) path(artifact gjson.Result) string {
	if !artifact.Get("uri").Exists() {
		artifact = element(r.artifacts, artifact.Get("index")).Get("location")
	}
	file := uriPath(artifact.Get("uri").String())
	for range min(len(r.bases), 8) {
		artifact = r.bases[artifact.Get("uriBaseId").String()]
		folder := uriPath(artifact.Get("uri").String())
		if folder == "" || path.IsAbs(file) {
			continue
		}
		// A base outside every known root lies on another machine, and is taken for the root there.
		if joined := path.Join(folder, file); !path.IsAbs(inTree(joined, r.roots...)) {
			file = joined
		}
	}
	return inTree(file, r.roots...)
}

func uriPath(uri string) string {
	if parsed, err := url.Parse(uri); err == nil && parsed.Path != "" {
		uri = parsed.Path
	}
	return strings.ReplaceAll(text.Clip(uri, 2048), `\`, "/")
}

func sarifMessage(message, rule gjson.Result) string {
	written := cmp.Or(message.Get("text").String(), message.Get("markdown").String())
	if id := message.Get("id").String(); written == "" && id != "" {
		written = rule.Get("messageStrings." + gjson.Escape(id) + ".text").String()
	}
	arguments := message.Get("arguments").Array()
	if len(arguments) == 0 {
		return written
	}
	return sarifPlaceholder.ReplaceAllStringFunc(text.Clip(written, 4000), func(found string) string {
		if i, err := strconv.Atoi(strings.Trim(found, "{}")); err == nil && i < len(arguments) {
			return text.Clip(arguments[i].String(), 500)
		}
		return found[:1]
	})
}

// sarifSeverity prefers the score that GitHub's code scanning defines to the result's level.
func sarifSeverity(rule, result gjson.Result) pb.Severity {
	level := cmp.Or(result.Get("level").String(), rule.Get("defaultConfiguration.level").String(), "warning")
	switch score := rule.Get("properties.security-severity").Float(); {
	case score >= 9:
		return pb.Severity_SEVERITY_CRITICAL
	case score >= 7 || score == 0 && level == "error":
		return pb.Severity_SEVERITY_HIGH
	case score >= 4 || score == 0 && level == "warning":
		return pb.Severity_SEVERITY_MEDIUM
	}
	return pb.Severity_SEVERITY_LOW
}
