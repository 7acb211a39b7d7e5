// Package registry gathers the user's proxy, certificate and package registry settings for the steps
// that download dependencies, and keeps them out of whatever those steps leave behind.
package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Dir is where a sandbox finds the certificates and local package folders that variables name.
const Dir = "/run/registry"

// goModules is where a sandbox finds the modules that the user has downloaded.
const goModules = Dir + "/go-modules"

// CargoConfig is read from any folder above a project, wherever a step puts CARGO_HOME.
const CargoConfig = "/.cargo/config.toml"

// Settings is what a step needs to reach registries as the user does.
type Settings struct {
	Env []string
	// Files maps paths in the sandbox to their content.
	Files map[string][]byte
	// Folders maps paths in the sandbox to host folders of certificates or packages.
	Folders map[string]string
	// Trusted says that the settings have the user's passwords, and that the step may reach the host's loopback.
	Trusted bool

	// referenced holds the variables that are passed on only because a file reads them.
	referenced map[string]bool
}

// Load reads the settings that concern tools, or all of them if it knows none of the tools.
func Load(ctx context.Context, tools []string) *Settings {
	s := &Settings{Files: map[string][]byte{}, Folders: map[string]string{}, Trusted: true, referenced: map[string]bool{}}
	chosen := slices.DeleteFunc(ecosystems(), func(e ecosystem) bool { return !slices.ContainsFunc(tools, e.uses) })
	if len(chosen) == 0 {
		chosen = ecosystems()
	}
	for _, e := range append(chosen, common()) {
		for _, pair := range os.Environ() {
			if name, value, _ := strings.Cut(pair, "="); value != "" && matches(e.variables, strings.ToUpper(name)) {
				s.setVariable(name, value)
			}
		}
		for inside, candidates := range e.files {
			s.copyFirst(inside, candidates)
		}
		if e.uses("go") {
			s.askGo(ctx)
		}
	}
	s.scopeNpmLogins()
	return s
}

// Under returns the files that belong in a folder of the sandbox, by their names within it.
func (s *Settings) Under(dir string) map[string][]byte {
	files := map[string][]byte{}
	for name, content := range s.Files {
		if within, ok := strings.CutPrefix(name, dir+"/"); ok {
			files[within] = content
		}
	}
	return files
}

func matches(patterns, name string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// setVariable passes a variable on, with the files and folders that it names.
func (s *Settings) setVariable(name, value string) {
	if strings.ContainsFunc(name, func(r rune) bool { return strings.ContainsRune("-./:@", r) }) {
		return
	}
	for _, host := range localPaths(value) {
		if inside := fmt.Sprintf("%s/%d-%s", Dir, len(s.Files)+len(s.Folders), filepath.Base(host)); s.bring(inside, host) {
			value = strings.Replace(value, host, inside, 1)
		}
	}
	s.Env = append(s.Env, name+"="+value)
}

func localPaths(value string) (paths []string) {
	for _, word := range strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" ,|\"'", r) }) {
		if word = strings.TrimPrefix(word, "file://"); filepath.IsAbs(word) {
			paths = append(paths, filepath.SplitList(word)...)
		}
	}
	return paths
}

func (s *Settings) bring(inside, host string) bool {
	info, err := os.Stat(host)
	switch {
	case err != nil:
		return false
	case info.IsDir():
		s.Folders[inside] = host
	case info.Mode().IsRegular():
		s.Files[inside], err = os.ReadFile(host)
	}
	return err == nil
}

// copyFirst copies the first candidate that exists, with the certificates and folders that it names.
func (s *Settings) copyFirst(inside string, candidates []string) {
	for _, host := range candidates {
		content, err := os.ReadFile(host)
		if !filepath.IsAbs(host) || err != nil {
			continue
		}
		var copied strings.Builder
		for line := range strings.Lines(string(content)) {
			// This last entry of .netrc would go to any host that a project names.
			if words := strings.Fields(line); path.Base(inside) == ".netrc" && len(words) > 0 && words[0] == "default" {
				break
			}
			key, value, _ := strings.Cut(line, "=")
			key = strings.ToLower(strings.TrimSpace(key))
			if matches(hostOnlyKeys, key) {
				continue
			}
			if matches(pathKeys, key) {
				for _, named := range localPaths(strings.TrimSpace(value)) {
					if moved := fmt.Sprintf("%s/%d-%s", Dir, len(s.Files)+len(s.Folders), filepath.Base(named)); s.bring(moved, named) {
						line = strings.Replace(line, named, moved, 1)
					}
				}
			}
			copied.WriteString(line)
			s.passReferenced(line)
		}
		s.Files[inside] = []byte(copied.String())
		return
	}
}

// passReferenced passes on the variables that a line reads: npm's ${TOKEN}, Maven's ${env.TOKEN}.
func (s *Settings) passReferenced(line string) {
	for _, rest := range strings.Split(line, "${")[1:] {
		name, _, _ := strings.Cut(strings.TrimPrefix(rest, "env."), "}")
		if value := os.Getenv(name); value != "" && name != "HOME" && name != "PATH" && !strings.ContainsAny(name, ".-") {
			s.Env, s.referenced[name] = append(s.Env, name+"="+value), true
		}
	}
}

// askGo adds what `go env -w` has set, and offers the modules that the user has downloaded
// already. go.sum checks those like any others.
func (s *Settings) askGo(ctx context.Context) {
	cmd := exec.CommandContext(ctx, "go", "env", "-json", "GOMODCACHE", "GOPROXY", "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOSUMDB", "GOINSECURE", "GOVCS")
	cmd.Dir = "/"
	cmd.Env = append(cmd.Environ(), "GOTOOLCHAIN=local")
	var values map[string]string
	if out, err := cmd.Output(); err != nil || json.Unmarshal(out, &values) != nil {
		return
	}
	downloaded := filepath.Join(values["GOMODCACHE"], "cache", "download")
	delete(values, "GOMODCACHE")
	if filepath.IsAbs(downloaded) && s.bring(goModules, downloaded) {
		values["GOPROXY"] = "file://" + goModules + "|" + values["GOPROXY"]
	}
	for name, value := range values {
		if value != "" {
			s.setVariable(name, value)
		}
	}
}
