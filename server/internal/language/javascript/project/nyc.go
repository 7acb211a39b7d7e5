package project

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
)

// nycPreloads lists the modules, such as a compiler's hook, that nyc would load before the framework that it wraps.
func (p *Project) nycPreloads(pkg *Package, wrappers []string) (modules []string) {
	at := slices.Index(wrappers, "nyc")
	if at < 0 {
		return nil
	}
	for i := at + 1; i < len(wrappers); i++ {
		flag, value, isJoined := strings.Cut(wrappers[i], "=")
		if !isJoined && i+1 < len(wrappers) {
			value = wrappers[i+1]
		}
		if flag == "--require" || flag == "-i" {
			modules = append(modules, value)
		}
	}
	for _, settings := range [][]byte{Content(p.Files, path.Join(pkg.Dir, ".nycrc")), Content(p.Files, path.Join(pkg.Dir, ".nycrc.json")), pkg.Nyc} {
		var one struct{ Require string }
		var several struct{ Require []string }
		// The form that does not fit stays empty.
		_, _ = json.Unmarshal(settings, &one), json.Unmarshal(settings, &several)
		if modules == nil {
			modules = append(several.Require, strings.Fields(one.Require)...)
		}
	}
	return modules
}
