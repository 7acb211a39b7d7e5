package toolchain

import (
	"os"
	"path/filepath"
	"strings"
)

// layouts tells an installation by a file that it has, and lists the parts that its programs need.
// Folders such as etc and conf, where registry passwords are kept, are named only in part.
var layouts = []struct{ marker, parts string }{
	{"pkg/tool", "bin pkg src lib api misc go.env VERSION"},
	{"pyvenv.cfg", "bin lib lib64 include pyvenv.cfg"},
	{"conda-meta", "bin lib libexec include share ssl *-conda-linux-gnu"},
	{"lib/python[23]*/os.py", "bin lib lib64 include"},
	{"include/node", "bin lib include"},
	{"lib/rustlib", "bin lib libexec"},
	{"lib/modules", "bin lib conf include jmods release"},
	{"bin/javac", "bin lib jre include release"},
	{"bin/m2.conf", "bin boot lib conf/logging"},
	{"Cellar", "bin lib opt include share Cellar"},
	{"lib", "bin lib lib64 libexec include share"},
	{"libexec", "bin libexec include share"},
	{"share", "bin share"},
}

func isGoRoot(dir string) bool { return exists(dir, "pkg", "tool") && exists(dir, "src", "runtime") }

// addInstallation mounts the parts of the installation that a program lies in, if it lies in one.
func (v *View) addInstallation(program string) {
	if v.Shows(program) {
		return
	}
	if before, after, ok := strings.Cut(program, "/node_modules/"); ok {
		// A global package, whose dependencies lie inside it.
		parts := strings.SplitN(after, "/", 3)
		name := parts[0]
		if strings.HasPrefix(name, "@") && len(parts) > 1 {
			name += "/" + parts[1]
		}
		v.mount(before + "/node_modules/" + name)
		return
	}
	if filepath.Base(filepath.Dir(program)) != "bin" {
		return
	}
	prefix := filepath.Dir(filepath.Dir(program))
	if brew, _, ok := strings.Cut(program, "/Cellar/"); ok {
		prefix = brew
	}
	if isShared(prefix) {
		// What `pip install --user` put beside the program.
		for _, packages := range glob(prefix, "lib/python3*/site-packages") {
			v.mount(packages)
			v.Env["PYTHONUSERBASE"] = prefix
		}
		return
	}
	for _, layout := range layouts {
		if len(glob(prefix, layout.marker)) == 0 {
			continue
		}
		for _, part := range strings.Fields(layout.parts) {
			for _, path := range glob(prefix, part) {
				v.mount(path)
			}
		}
		break
	}
	v.addBasePython(prefix)
}

// addBasePython finds the standard library of a virtual environment that was made with copies.
func (v *View) addBasePython(prefix string) {
	settings, _ := os.ReadFile(filepath.Join(prefix, "pyvenv.cfg"))
	for line := range strings.Lines(string(settings)) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "home" {
			v.addInstallation(filepath.Join(strings.TrimSpace(value), "python3"))
		}
	}
}

// isShared reports a folder that has a bin but belongs to a person or project, not to one tool.
func isShared(prefix string) bool {
	if filepath.Base(prefix) == ".local" || filepath.Dir(prefix) == "/home" || prefix == "/root" || prefix == "/" {
		return true
	}
	if home, err := filepath.EvalSymlinks(os.Getenv("HOME")); err == nil && (Within(prefix, home) || Within(prefix, os.Getenv("HOME"))) {
		return true
	}
	return exists(prefix, ".git") && !isGoRoot(prefix) && !exists(prefix, "Cellar") && !exists(prefix, "pyvenv.cfg")
}

func glob(dir, pattern string) []string {
	matches, _ := filepath.Glob(strings.NewReplacer(`\`, `\\`, "[", `\[`, "*", `\*`, "?", `\?`).Replace(dir) + "/" + pattern)
	return matches
}
