package report

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
)

type junitProblem struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Body    string `xml:",chardata"`
}

type junitCase struct {
	Name     string         `xml:"name,attr"`
	Class    string         `xml:"classname,attr"`
	File     string         `xml:"file,attr"`
	Status   string         `xml:"status,attr"`
	Result   string         `xml:"result,attr"`
	Failures []junitProblem `xml:"failure"`
	Errors   []junitProblem `xml:"error"`
	Skipped  []struct{}     `xml:"skipped"`
	Stdout   string         `xml:"system-out"`
	Stderr   string         `xml:"system-err"`
}

// controlReference matches "&#27;" and "&#x1b;", but not a tab or a line break.
var controlReference = regexp.MustCompile(`&#(x0*([0-8bcefBCEF]|1[0-9a-fA-F])|0*([0-8]|1[124-9]|2[0-9]|3[01]));`)

// JUnit reads one or more XML documents. What a command printed before the first is passed over.
func JUnit(data []byte) (Results, error) {
	if err := checkSize(data); err != nil {
		return Results{}, err
	}
	// Tests' output puts bytes in reports that XML forbids, so all is read as UTF-8 with those replaced.
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	data = bytes.Map(func(r rune) rune {
		if r < ' ' && !strings.ContainsRune("\t\n\r", r) || r == 0xFFFE || r == 0xFFFF {
			return utf8.RuneError
		}
		return r
	}, data)
	data = controlReference.ReplaceAll(data, []byte("\uFFFD"))
	start, end := bytes.Index(data, []byte("<testsuite")), bytes.LastIndex(data, []byte("</testsuite"))
	if start < 0 {
		return Results{}, errors.New("it is not JUnit XML: it has no testsuite element")
	}
	decoder := xml.NewDecoder(bytes.NewReader(data[start:]))
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	var results Results
	// open has one name for each open element, empty but for a suite's.
	for open := []string{}; len(open) > 0 || decoder.InputOffset() == 0 || int(decoder.InputOffset()) < end-start; {
		token, err := decoder.Token()
		if err != nil {
			results.Unfinished = "the XML is cut short or damaged: " + err.Error()
			break
		}
		switch element := token.(type) {
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.StartElement:
			if element.Name.Local != "testcase" {
				if open = append(open, suiteName(element)); len(open) > MaxDepth {
					return Results{}, errTooDeep
				}
				continue
			}
			var c junitCase
			if err := decoder.DecodeElement(&c, &element); err != nil {
				results.Unfinished = "the XML is cut short or damaged: " + err.Error()
				return results, nil
			}
			if results.Tests = append(results.Tests, c.test(open)); len(results.Tests) > MaxTests {
				return Results{}, errTooMany
			}
		}
	}
	return results, nil
}

func suiteName(element xml.StartElement) string {
	for _, attribute := range element.Attr {
		if element.Name.Local == "testsuite" && attribute.Name.Local == "name" {
			return text.Clip(attribute.Value, maxName)
		}
	}
	return ""
}

func (c junitCase) test(suites []string) Test {
	// Writers repeat the suite as the class, or the class as the name.
	names := append(slices.Clone(suites), strings.TrimSpace(c.Class), strings.TrimSpace(c.Name))
	names = slices.Compact(slices.DeleteFunc(names, func(name string) bool { return name == "" }))
	test := Test{Name: strings.Join(names, Separator), Outcome: language.Outcome{Status: language.Passed, File: c.File}}
	state := strings.ToLower(c.Status + " " + c.Result)
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(state, word) })
	}
	// JUnit calls any exception but a failed assertion an error, so both are the test's own failure.
	switch problems := slices.Concat(c.Failures, c.Errors); {
	case len(problems) > 0:
		p := problems[0]
		headline, _, _ := strings.Cut(strings.TrimSpace(p.Body), "\n")
		test.Status, test.Failure = language.Failed, strings.TrimPrefix(p.Type+": "+cmp.Or(p.Message, headline), ": ")
		test.Output = strings.TrimSpace(strings.Join([]string{cmp.Or(p.Body, p.Message), c.Stdout, c.Stderr}, "\n"))
	case has("fail", "error"):
		test.Status = language.Failed
	case len(c.Skipped) > 0 || has("skip", "notrun", "disabled", "suppressed", "ignored", "pending"):
		test.Status = language.Skipped
	}
	return test
}
