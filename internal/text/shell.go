package text

import (
	"regexp"
	"strings"
)

// zsh expands a word that starts with "=".
var plainWord = regexp.MustCompile(`^[\w./:@%+,-][\w./:=@%+,-]*$`)

// ShellWords returns text that a shell reads back as exactly these arguments. go-shellquote's Join
// will not do: it leaves "#tag" a comment, and lets "A=~/b" expand.
func ShellWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
