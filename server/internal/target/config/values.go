package config

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
)

// Command is a program and its arguments. In the file, a single string is a shell command.
type Command []string

// Shell returns a command that runs script, and stops at its first failure.
func Shell(script string) Command { return Command{"sh", "-ec", script} }

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (c *Command) UnmarshalYAML(node ast.Node) (err error) {
	if *c, err = scalars(node); err != nil {
		return err
	}
	if len(*c) == 0 || strings.TrimSpace((*c)[0]) == "" {
		return mistake(node, "the command is empty")
	}
	if node.Type() != ast.SequenceType {
		*c = Shell((*c)[0])
	}
	return nil
}

// commands is one command, or one for each dash.
type commands [][]string

func (c *commands) UnmarshalYAML(node ast.Node) error {
	nodes := []ast.Node{node}
	if list, ok := node.(*ast.SequenceNode); ok && !isArguments(list) {
		nodes = list.Values
	}
	for _, node := range nodes {
		if word, _ := scalar(node); strings.HasPrefix(word, "-") {
			return mistake(node, "each dash is one command: write a command's arguments as [program, argument]")
		}
		var command Command
		if err := command.UnmarshalYAML(node); err != nil {
			return err
		}
		*c = append(*c, command)
	}
	return nil
}

// isArguments tells [make, all] from ["npm ci", "npm run build"] and from a list with dashes.
func isArguments(list *ast.SequenceNode) bool {
	if !list.IsFlowStyle || len(list.Values) == 0 {
		return false
	}
	first, err := scalar(list.Values[0])
	return err == nil && !strings.Contains(first, " ")
}

// words is a list of strings, or a single one.
type words []string

func (w *words) UnmarshalYAML(node ast.Node) (err error) {
	*w, err = scalars(node)
	return err
}

// environment is a mapping, kept as sorted KEY=VALUE pairs.
type environment []string

func (e *environment) UnmarshalYAML(node ast.Node) error {
	mapping, ok := node.(ast.MapNode)
	if !ok {
		return mistake(node, "env must map names to values, as in `env: {TZ: UTC}`")
	}
	validName := regexp.MustCompile(`^[A-Za-z_]\w*$`)
	for pairs := mapping.MapRange(); pairs.Next(); {
		name := pairs.Key().GetToken().Value
		if !validName.MatchString(name) {
			return mistake(pairs.Key(), "%q is not the name of an environment variable", name)
		}
		value, err := scalar(pairs.Value())
		if err != nil {
			return err
		}
		*e = append(*e, name+"="+value)
	}
	slices.Sort(*e)
	return nil
}

type duration time.Duration

func (d *duration) UnmarshalYAML(node ast.Node) error {
	word, _ := scalar(node)
	parsed, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(word, " ", "")))
	if err != nil || parsed <= 0 {
		return mistake(node, "%q is not a time such as 90s or 10m", word)
	}
	*d = duration(parsed)
	return nil
}

type size int64

func (s *size) UnmarshalYAML(node ast.Node) error {
	word, _ := scalar(node)
	parsed, err := humanize.ParseBytes(word)
	if err != nil || parsed < 1000 || parsed > math.MaxInt64 {
		return mistake(node, "%q is not a size such as 512MiB or 4GiB", word)
	}
	*s = size(parsed)
	return nil
}

func scalars(node ast.Node) ([]string, error) {
	nodes := []ast.Node{node}
	if list, ok := node.(*ast.SequenceNode); ok {
		nodes = list.Values
	}
	var values []string
	for _, node := range nodes {
		value, err := scalar(node)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

// scalar returns a value as it was typed, so that 3.10 and 0755 keep their zeros.
func scalar(node ast.Node) (string, error) {
	switch node := node.(type) {
	case *ast.AnchorNode:
		return scalar(node.Value)
	case *ast.AliasNode:
		return "", mistake(node, "an alias cannot stand here: write the value out")
	case *ast.LiteralNode:
		return node.Value.Value, nil
	case *ast.NullNode:
		return "", nil
	case ast.ScalarNode:
		return node.GetToken().Value, nil
	}
	return "", mistake(node, "a word or a line of text is expected here; quote it if it holds a colon or a bracket")
}

func mistake(node ast.Node, format string, args ...any) error {
	return &yaml.SyntaxError{Message: fmt.Sprintf(format, args...), Token: node.GetToken()}
}
