// Package projectfile reads the formats in which projects describe themselves: shell, TOML and INI.
// What does not parse reads as empty, and is left for the project's own tools to complain of.
package projectfile

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Command is one simple command. Quotes are removed, and expansions such as $HOME stay as typed.
type Command struct {
	// Env holds the KEY=VALUE pairs before the program.
	Env []string
	// Words is never empty.
	Words []string
	// Typed holds Env and Words as the script spells them, to write another command from.
	Typed []string
	// Inputs are the files that it reads with "<".
	Inputs []string
	// Subshells holds the offsets of the parentheses that it lies in, outermost first.
	Subshells []uint
}

var commandOption = regexp.MustCompile(`^-[a-z]*c$`)

// Commands returns what a program and its arguments run: itself, or the script that it gives a shell.
func Commands(args []string) []Command { return Command{Words: args}.unwrap() }

func (c Command) unwrap() []Command {
	switch {
	case len(c.Words) == 0:
		return nil
	case len(c.Words) >= 3 && (c.Words[0] == "sh" || c.Words[0] == "bash") && commandOption.MatchString(c.Words[1]):
		return Script(c.Words[2])
	}
	return []Command{c}
}

// Script returns the simple commands of a shell script in order, whatever they are nested in.
func Script(script string) []Command {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	return commandsIn(file, nil)
}

func commandsIn(root syntax.Node, subshells []uint) (commands []Command) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if _, ok := node.(*syntax.Subshell); ok && node != root {
			commands = append(commands, commandsIn(node, append(slices.Clip(subshells), node.Pos().Offset()))...)
			return false
		}
		if statement, ok := node.(*syntax.Stmt); ok {
			for _, command := range commandOf(statement).unwrap() {
				command.Subshells = subshells
				commands = append(commands, command)
			}
		}
		return true
	})
	return commands
}

func commandOf(statement *syntax.Stmt) Command {
	var c Command
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		c.Env = assignments(command.Assigns)
		for _, assign := range command.Assigns {
			c.Typed = append(c.Typed, typed(assign))
		}
		for _, word := range command.Args {
			c.Words = append(c.Words, unquote(word.Parts, false))
			c.Typed = append(c.Typed, typed(word))
		}
	case *syntax.DeclClause:
		c.Words = append([]string{command.Variant.Value}, assignments(command.Args)...)
	}
	for _, redirect := range statement.Redirs {
		if redirect.Op == syntax.RdrIn {
			c.Inputs = append(c.Inputs, unquote(redirect.Word.Parts, false))
		}
	}
	return c
}

func assignments(assigns []*syntax.Assign) (pairs []string) {
	for _, assign := range assigns {
		if assign.Name != nil && assign.Value != nil {
			pairs = append(pairs, assign.Name.Value+"="+unquote(assign.Value.Parts, false))
		}
	}
	return pairs
}

// A backslash escapes anything outside quotes, and only a few characters inside double ones.
var bareEscape, quotedEscape = regexp.MustCompile(`\\(.)`), regexp.MustCompile("\\\\([$`\"\\\\])")

func unquote(parts []syntax.WordPart, inQuotes bool) string {
	escape := bareEscape
	if inQuotes {
		escape = quotedEscape
	}
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word.WriteString(escape.ReplaceAllString(part.Value, "$1"))
		case *syntax.SglQuoted:
			word.WriteString(part.Value)
		case *syntax.DblQuoted:
			word.WriteString(unquote(part.Parts, true))
		default:
			word.WriteString(typed(part))
		}
	}
	return word.String()
}

func typed(node syntax.Node) string {
	var source strings.Builder
	_ = syntax.NewPrinter().Print(&source, node) // A strings.Builder cannot fail.
	return source.String()
}
