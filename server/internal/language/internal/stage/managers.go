package stage

import (
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/config/projectfile"
)

// Managed is a Language with package managers. Any project's own commands may run them, whatever its runner.
type Managed interface {
	PackageManagers() PackageManagers
}

// PackageManagers is how a language's package managers behave in those commands. Each field is optional.
type PackageManagers struct {
	// Env points them at Dir. NoScripts keeps them from running what they install, and Offline from trying the network.
	Env, NoScripts, Offline []string
	// OnlyFetches reports whether a command does no more than download what dependency files name.
	OnlyFetches func(words []string) bool
	// Reads matches the files that such a command reads, beyond dependency and build files.
	Reads config.Names
	// Unkept names the files in which they record a registry's address.
	Unkept []string
	// Tidy is a script that readies what they left in $PREPARED for use with no network.
	Tidy string
	// Programs is the folder in which they put the programs of dependencies.
	Programs string
}

func managers() (all []PackageManagers) {
	for _, managed := range language.All[Managed]() {
		all = append(all, managed.PackageManagers())
	}
	return all
}

func gather(part func(PackageManagers) []string) (all []string) {
	for _, m := range managers() {
		all = append(all, part(m)...)
	}
	return all
}

// namesEnv gives the scripts the names that are particular to a language.
func namesEnv() []string {
	unkept := gather(func(m PackageManagers) []string { return m.Unkept })
	return []string{"INSTALLED=" + config.InstalledFolder(), "UNKEPT=" + strings.Join(unkept, " ")}
}

// Env points package managers at the snapshot.
func Env() []string {
	return append(gather(func(m PackageManagers) []string { return m.Env }), "PREPARED="+Dir, "NO_COLOR=1")
}

// NoScripts keeps package managers from running the code of what they install.
func NoScripts() []string { return gather(func(m PackageManagers) []string { return m.NoScripts }) }

// Offline keeps package managers from trying the network.
func Offline() []string { return gather(func(m PackageManagers) []string { return m.Offline }) }

// Programs lists, as PATH does, the folders that hold the programs of dependencies.
func Programs() string {
	return strings.Join(gather(func(m PackageManagers) []string { return strings.Fields(m.Programs) }), ":")
}

func tidyScript() string {
	return strings.Join(gather(func(m PackageManagers) []string { return []string{m.Tidy} }), "\n")
}

func isReadToFetch(base string) bool {
	return slices.ContainsFunc(managers(), func(m PackageManagers) bool { return m.Reads.Match(base) })
}

func doesMoreThanFetch(args []string) bool {
	return slices.ContainsFunc(projectfile.Commands(args), func(command projectfile.Command) bool {
		fetches := func(m PackageManagers) bool { return m.OnlyFetches != nil && m.OnlyFetches(command.Words) }
		return command.Words[0] != "mkdir" && !slices.ContainsFunc(managers(), fetches)
	})
}

// OneOf is an OnlyFetches for commands that their first two words tell, such as "npm ci".
func OneOf(commands ...string) func(words []string) bool {
	return func(words []string) bool {
		return slices.Contains(commands, strings.Join(words[:min(len(words), 2)], " "))
	}
}
