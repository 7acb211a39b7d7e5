package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/server/internal/engineer/search/trial/wire"
)

// readExports finds compiled packages through the linker's lists, which spares a run of the go command.
func readExports(request wire.Request, answer func(wire.Reply)) {
	if len(request.Exports) == 0 {
		return
	}
	lists, err := filepath.Glob(filepath.Join(request.Builds, "*", "*", "importcfg.link"))
	check(err)
	archives := map[string]string{}
	for _, list := range lists {
		content, err := os.ReadFile(list)
		check(err)
		for _, line := range strings.Split(string(content), "\n") {
			if name, archive, ok := strings.Cut(strings.TrimPrefix(line, "packagefile "), "="); ok {
				archives[name] = archive
			}
		}
	}
	for _, name := range request.Exports {
		if archives[name] != "" {
			answer(wire.Reply{Name: name, Output: exportData(archives[name])})
		}
	}
}

// exportData returns a package's types. Before Go 1.28 they are the first member of an archive,
// whose much larger rest is left behind.
func exportData(name string) []byte {
	const magic, headerSize, sizeFrom, sizeTo = "!<arch>\n", 68, 56, 66
	data, err := os.ReadFile(name)
	check(err)
	if len(data) > headerSize && bytes.HasPrefix(data, []byte(magic)) {
		if size, err := strconv.Atoi(strings.TrimSpace(string(data[sizeFrom:sizeTo]))); err == nil && headerSize+size <= len(data) {
			return data[:headerSize+size]
		}
	}
	return data
}
