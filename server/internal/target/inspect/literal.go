package inspect

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// commonNumbers turn up in unrelated code too often to mean anything.
var commonNumbers = strings.Fields("10 16 32 64 100 1000 255 256 1024 0.0 1.0 0.5")

// commonStrings are keywords, types, encodings and the vocabulary of HTTP, in lower case.
var commonStrings = strings.Fields(`null nil none undefined true false nan infinity yes off string number boolean object function
	symbol bigint array int float bool error utf-8 utf8 ascii json http https localhost get head post put patch delete options
	accept allow authorization connection cookie set-cookie date etag expires host last-modified link location origin range
	referer retry-after server transfer-encoding upgrade user-agent vary www-authenticate cache-control`)

// protocolWord matches a family of header names, or a media type: "x-request-id", "application/json".
var protocolWord = regexp.MustCompile(`^((x|accept|access-control|content|if|proxy|sec)(-[a-z]+)+|(application|text|image|multipart)/[a-z.+-]+)$`)

func isCommonplace(literal string, isString bool) bool {
	if !isString {
		return len(literal) < 2 || slices.Contains(commonNumbers, literal)
	}
	lower := strings.ToLower(literal)
	return len(literal) < 3 || len(literal) > 200 || strings.Contains(literal, "%") || slices.Contains(commonStrings, lower) || protocolWord.MatchString(lower)
}

// Copied adds a hit if the reproducer holds this literal as a whole word.
func (in Input) Copied(hits []Hit, line int, literal string, isString bool) []Hit {
	if isCommonplace(literal, isString) {
		return hits
	}
	isWord := func(s string) bool {
		return strings.ContainsFunc(s, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' })
	}
	for rest := in.Reproducer; ; {
		before, after, found := strings.Cut(rest, literal)
		if !found {
			return hits
		}
		left, right := before[max(0, len(before)-1):], after[:min(1, len(after))]
		// A string counts only as a value, and not as a word of the test's code or messages.
		if !isWord(left) && !isWord(right) && (!isString || strings.ContainsAny(left+right, "'\"`=&/\n") || left == "") {
			if isString {
				literal = strconv.Quote(literal)
			}
			return append(hits, CopiesLiteral.At(line, literal))
		}
		rest = rest[len(before)+1:]
	}
}
