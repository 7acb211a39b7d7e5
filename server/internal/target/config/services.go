package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

// The services that need no command.
const (
	ServicePostgres = "postgres"
	ServiceRedis    = "redis"
)

// Service is a server that the tests need. In the file, a name alone stands for a built-in one.
type Service struct {
	Name string
	// Command runs the server, and Ready succeeds once it answers. Both are nil for a built-in service.
	Command, Ready Command
	// Setup runs once it is ready, to make a schema, say.
	Setup Command
}

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (s *Service) UnmarshalYAML(node ast.Node) (err error) {
	mapping, isMapping := node.(ast.MapNode)
	if !isMapping {
		s.Name, err = scalar(node)
		return err
	}
	commands := map[string]*Command{"command": &s.Command, "ready": &s.Ready, "setup": &s.Setup}
	for pairs := mapping.MapRange(); err == nil && pairs.Next(); {
		if key := pairs.Key().GetToken().Value; key == "name" {
			s.Name, err = scalar(pairs.Value())
		} else if command, known := commands[key]; known {
			err = command.UnmarshalYAML(pairs.Value())
		} else {
			err = mistake(pairs.Key(), "a service has a name, command, ready and setup, but no %q", key)
		}
	}
	return err
}

// services is a list of them, or a single one.
type services []Service

func (s *services) UnmarshalYAML(node ast.Node) error {
	nodes := []ast.Node{node}
	if list, ok := node.(*ast.SequenceNode); ok {
		nodes = list.Values
	}
	*s = make(services, len(nodes))
	for i, node := range nodes {
		if err := (*s)[i].UnmarshalYAML(node); err != nil {
			return err
		}
	}
	return nil
}

func (k *Checker) services(listed []Service) {
	for i := range listed {
		service, key := &listed[i], fmt.Sprintf("services[%d]", i)
		service.Name = strings.Replace(strings.ToLower(service.Name), "postgresql", ServicePostgres, 1)
		isBuiltIn := service.Name == ServicePostgres || service.Name == ServiceRedis
		k.That(service.Name != "", key, "needs a name")
		k.That(service.Command != nil && service.Ready != nil || isBuiltIn && service.Command == nil && service.Ready == nil, key,
			"is %q, which needs both command and ready; only postgres and redis are built in", service.Name)
		k.That(!slices.ContainsFunc(listed[:i], func(other Service) bool { return other.Name == service.Name }), key, "names %s a second time", service.Name)
	}
}
