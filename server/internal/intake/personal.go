package intake

import (
	"regexp"
	"strings"
	"unicode"
)

const withheld = "[withheld]"

var (
	// /home/ann/ or C:/Users/ann/
	homeFolder = regexp.MustCompile(`(?:\b[A-Za-z]:)?[/\\](?:home|Users)[/\\][^/\\]+[/\\]`)

	contactDetails = regexp.MustCompile(strings.Join([]string{
		`\w+://[^\s'"]+`, // https://shop.example/users/ann
		`[\pL\pM\pN._%+-]+(?:@|%40)[\pL\pN.-]+\.\pL+`, // ann@example.com
		`\b\d{1,3}(?:\.\d{1,3}){3}\b`,                 // 203.0.113.7
		`(?i:\b(?:[0-9a-f]{1,4}::?){2,7}[0-9a-f]+\b)`, // 2001:db8::1
		`[\w+-]*\d(?:[ ()./-]{0,2}\d){6,}[\w-]*`,      // a telephone, card or account number
	}, "|"))

	// "ann olsen" or 'ann olsen', but not the apostrophes in "can't" and "isn't"
	quoted = regexp.MustCompile("\"[^\"]*\"|\\B'[^']*'\\B|`[^`]*`")
	// total, String.length() or 12,50
	codeOrShortValue = regexp.MustCompile(`^(?:[\w$.<>\[\]()]*|\PL{1,6})$`)
	// token=abc, or (email)=(ann) as PostgreSQL writes it
	personalField = regexp.MustCompile(`(?i)\b(\w*(?:name|user|login|email|phone|address|password|secret|token|key)(?:=|\)=\())[^\s,;&)]+`)
	word          = regexp.MustCompile(`[\pL\pM\pN]+`)
	// Ann, or Ann Olsen
	capitalised = regexp.MustCompile(`\p{Lu}[\p{Ll}\pM]+(?:[ -]\p{Lu}[\p{Ll}\pM]+)*`)
)

// withoutContactDetails takes out what is personal wherever it stands.
func withoutContactDetails(s string) string {
	return homeFolder.ReplaceAllString(contactDetails.ReplaceAllString(s, withheld), "~/")
}

// withoutPersonalData keeps a failure's wording and takes out the values in it that may be someone's.
// known holds the words, in lower case, that the report itself gives as a user's or a request's.
func withoutPersonalData(message string, known map[string]bool) string {
	message = quoted.ReplaceAllStringFunc(withoutContactDetails(message), func(found string) string {
		if codeOrShortValue.MatchString(found[1 : len(found)-1]) {
			return found
		}
		return withheld
	})
	message = withoutNames(personalField.ReplaceAllString(message, "${1}"+withheld))
	return word.ReplaceAllStringFunc(message, func(found string) string {
		if known[strings.ToLower(found)] || isIdentifying(found) {
			return withheld
		}
		return found
	})
}

// isIdentifying is a word with enough digits to be an id or a secret.
func isIdentifying(word string) bool {
	digits := len(word) - len(strings.Map(dropDigit, word))
	return digits >= 4 || digits > 0 && len(word) >= 16
}

func dropDigit(r rune) rune {
	if unicode.IsDigit(r) {
		return -1
	}
	return r
}

// withoutNames takes out capitalised words, but not one that starts the message or is part of a name in code.
func withoutNames(message string) string {
	var out strings.Builder
	copied := 0
	for _, at := range capitalised.FindAllStringIndex(message, -1) {
		before, name, after := message[:at[0]], message[at[0]:at[1]], message[at[1]:]
		atStart := before == "" || strings.HasSuffix(before, "Exception: ") || strings.HasSuffix(before, "Error: ")
		startsMessage := atStart && !strings.ContainsAny(name, " -") && strings.HasPrefix(after, " ")
		if !startsMessage && !endsInCode.MatchString(before) && !startsWithCode.MatchString(after) {
			out.WriteString(message[copied:at[0]] + withheld)
			copied = at[1]
		}
	}
	return out.String() + message[copied:]
}

// The two sides of String in java.lang.String, and in String.length().
var endsInCode, startsWithCode = regexp.MustCompile(`[\w$]\.?$`), regexp.MustCompile(`^(?:\.?[\w$]|\()`)
