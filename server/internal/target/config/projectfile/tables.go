package projectfile

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"gopkg.in/ini.v1"
)

// TOMLWords returns the list at a dotted key, such as "tool.pytest.testpaths". A string gives its words.
func TOMLWords(data []byte, key string) []string {
	var value any
	if toml.Unmarshal(plain(data), &value) != nil {
		return nil
	}
	for name := range strings.SplitSeq(key, ".") {
		table, _ := value.(map[string]any)
		value = table[name]
	}
	if line, ok := value.(string); ok {
		return strings.Fields(line)
	}
	var words []string
	list, _ := value.([]any)
	for _, item := range list {
		words = append(words, fmt.Sprint(item))
	}
	return words
}

// INIWords returns the words of a value, which may go on over indented lines as Python's do.
func INIWords(data []byte, section, key string) []string {
	options := ini.LoadOptions{AllowPythonMultilineValues: true, SkipUnrecognizableLines: true, IgnoreInlineComment: true, IgnoreContinuation: true}
	file, err := ini.LoadSources(options, plain(data))
	if err != nil {
		return nil
	}
	var words []string
	for line := range strings.Lines(file.Section(section).Key(key).Value()) {
		if fields := strings.Fields(line); len(fields) > 0 && !strings.ContainsAny(fields[0][:1], "#;") {
			words = append(words, fields...)
		}
	}
	return words
}

// INI returns every value of a file, by section and key. Unlike INIWords, it passes over no line.
func INI(data []byte) (map[string]map[string]string, error) {
	file, err := ini.LoadSources(ini.LoadOptions{AllowPythonMultilineValues: true, IgnoreInlineComment: true, IgnoreContinuation: true}, plain(data))
	if err != nil {
		return nil, err
	}
	sections := map[string]map[string]string{}
	for _, section := range file.Sections() {
		sections[section.Name()] = section.KeysHash()
	}
	return sections, nil
}

// Submodules returns the folders that a .gitmodules lists.
func Submodules(data []byte) (folders []string) {
	file, err := ini.LoadSources(ini.LoadOptions{SkipUnrecognizableLines: true, InsensitiveKeys: true}, plain(data))
	if err != nil {
		return nil
	}
	for _, section := range file.Sections() {
		if section.HasKey("path") {
			folders = append(folders, section.Key("path").Value())
		}
	}
	return folders
}

func plain(data []byte) []byte {
	return bytes.ReplaceAll(bytes.TrimPrefix(data, []byte("\uFEFF")), []byte("\r\n"), []byte("\n"))
}
