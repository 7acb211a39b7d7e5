package target

import (
	"bytes"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target/config"
)

//go:embed services.sh
var serviceFunctions string

// serviceEnv gives a built-in service's address, in the variables that its clients read.
var serviceEnv = map[string][]string{
	config.ServicePostgres: {
		"PGHOST=127.0.0.1", "PGPORT=5432", "PGUSER=postgres", "PGPASSWORD=postgres", "PGDATABASE=test",
		"DATABASE_URL=postgresql://postgres:postgres@127.0.0.1:5432/test?sslmode=disable",
	},
	config.ServiceRedis: {"REDIS_URL=redis://127.0.0.1:6379/0"},
}

const (
	// serviceFault starts the line that says which service failed, and serviceStatus is the exit status then.
	serviceFault  = "patchlane: the service "
	serviceStatus = 125
	// serviceTime is added to a command's own timeout, which is not meant for starting servers.
	serviceTime = 5 * time.Second
)

// services starts a target's servers anew for each command, on that command's loopback.
type services []config.Service

func (s services) env() (env []string) {
	for _, service := range s {
		if service.Command == nil {
			env = append(env, serviceEnv[service.Name]...)
		}
	}
	return env
}

// recipes finds a missing built-in server before any test runs, and does the slow part of its start once.
func (s services) recipes(image string) []sandbox.Recipe {
	recipe := sandbox.Recipe{Name: "services", Doing: "Setting up the services", Image: image}
	for _, service := range s {
		if service.Command == nil {
			remedy := "patchlane.yaml lists " + service.Name + " under services: install it in /usr or in the image, or list its server under tools"
			script := fmt.Sprintf("%s\nprepare_%s || { echo %s; exit 1; }", serviceFunctions, service.Name, text.ShellWords(remedy))
			recipe.Steps = append(recipe.Steps, sandbox.Command{Args: []string{"sh", "-s", service.Name}, Stdin: []byte(script)})
		}
	}
	if recipe.Steps == nil {
		return nil
	}
	return []sandbox.Recipe{recipe}
}

// around returns the command with the services around it, or around the program that it drives.
func (s services) around(command sandbox.Command) sandbox.Command {
	// Runners tidy up between runs with these.
	if len(s) == 0 || len(command.Args) == 0 || slices.Contains([]string{"find", "xargs", "rm", "true"}, command.Args[0]) {
		return command
	}
	if command.Timeout > 0 {
		command.Timeout += serviceTime
	}
	args, env := &command.Args, &command.Env
	if command.Service != nil {
		command.Service = new(*command.Service)
		args, env = &command.Service.Args, &command.Service.Env
	}
	// In a variable, the script stays out of the timeline.
	*env = append(slices.Clone(*env), "PATCHLANE_SERVICES="+s.script())
	*args = append([]string{"sh", "-c", `eval "$PATCHLANE_SERVICES"`, "services"}, *args...)
	return command
}

func (s services) script() string {
	var script strings.Builder
	fmt.Fprintf(&script, "unset PATCHLANE_SERVICES\nmark=%s services=$(mktemp -d %s/services.XXXXXX) || exit\n%s", text.ShellWords(serviceFault), sandbox.ScratchDir, serviceFunctions)
	// One at a time, since a server may need those before it.
	for i, service := range s {
		if service.Command == nil {
			service.Command, service.Ready = config.Command{"run_" + service.Name}, config.Command{service.Name + "_is_ready"}
		}
		name := text.ShellWords(service.Name)
		fmt.Fprintf(&script, "(cd %s && start %d %s)\n", sandbox.WorkDir, i, text.ShellWords(service.Command...))
		fmt.Fprintf(&script, "(cd %s && await %d %s %s) || finish $?\n", sandbox.WorkDir, i, name, text.ShellWords(service.Ready...))
		if service.Setup != nil {
			fmt.Fprintf(&script, "(cd %s && set_up %d %s %s) || finish $?\n", sandbox.WorkDir, i, name, text.ShellWords(service.Setup...))
		}
	}
	return script.String() + "(exec \"$@\")\nfinish $?"
}

// fault returns an error if the command never ran because a service failed. That says nothing of the tests.
func (s services) fault(result sandbox.Result) error {
	printed := result.ServiceOutput
	if result.ExitCode == serviceStatus {
		printed = slices.Concat(printed, result.Stderr)
	}
	if why, failed := bytes.CutPrefix(printed, []byte(serviceFault)); failed && len(s) > 0 {
		return fmt.Errorf("the service %s", bytes.TrimSpace([]byte(text.Clip(why, 2000))))
	}
	return nil
}
