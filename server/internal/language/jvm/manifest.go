package jvm

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// ownVersion matches the line of a Gradle build that gives the project's version, such as `version = "1.2.0"`.
var ownVersion = regexp.MustCompile(`(?m)^(version|VERSION_NAME)\s*=?\s*["']?\d[\w.+-]*["']?\s*$`)

// ReadEdit implements language.ManifestReader. Gradle's files are programs, so all but a new version is a setting.
func (Language) ReadEdit(change tree.Change) (language.Edit, bool) {
	if change.Old == nil || change.New == nil {
		return language.Edit{}, false
	}
	switch path.Base(change.Path) {
	case "build.gradle", "build.gradle.kts", "gradle.properties":
		return language.Edit{Settings: !bytes.Equal(ownVersion.ReplaceAll(change.Old.Data, nil), ownVersion.ReplaceAll(change.New.Data, nil))}, true
	case "pom.xml":
		before, beforeErr := readPOM(change.Old.Data)
		after, afterErr := readPOM(change.New.Data)
		return language.Edit{Dependencies: before.dependencies != after.dependencies, Settings: before.settings != after.settings}, beforeErr == nil && afterErr == nil
	}
	return language.Edit{}, false
}

type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Text       string     `xml:",chardata"`
	Children   []element  `xml:",any"`
}

func (e element) child(name string) element {
	if at := slices.IndexFunc(e.Children, func(c element) bool { return c.XMLName.Local == name }); at >= 0 {
		return e.Children[at]
	}
	return element{}
}

// pom spells a project's two parts, so that each can be compared.
type pom struct{ dependencies, settings string }

// description lists the elements that have no say in how a project is built.
var description = strings.Fields("version name description url inceptionYear organization licenses developers contributors mailingLists scm issueManagement")

func parsePOM(data []byte) (project element, err error) {
	decoder := xml.NewDecoder(bytes.NewReader(data))
	// Maven knows HTML's entities. Any reading of other bytes will do, since they are only compared.
	decoder.Entity = xml.HTMLEntity
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) {
		return charmap.ISO8859_1.NewDecoder().Reader(input), nil
	}
	err = decoder.Decode(&project)
	return project, err
}

func readPOM(data []byte) (read pom, err error) {
	project, err := parsePOM(data)
	if err != nil {
		return read, err
	}
	for _, e := range project.Children {
		if slices.Contains(description, e.XMLName.Local) {
			continue
		}
		if e.XMLName.Local == "parent" && project.child("version").Text == "" {
			// A module that has no version of its own has its parent's.
			e.Children = slices.DeleteFunc(slices.Clone(e.Children), func(c element) bool { return c.XMLName.Local == "version" })
		}
		if e.XMLName.Local != "dependencies" && e.XMLName.Local != "dependencyManagement" {
			read.settings += e.spell()
			continue
		}
		read.dependencies += e.spell()
		// One that names its own file swaps code that the tests rely on.
		for _, dependency := range slices.Concat(e.Children, e.child("dependencies").Children) {
			read.settings += dependency.value("systemPath")
		}
	}
	// A property may give a dependency's version, here or in a module.
	for _, property := range project.child("properties").Children {
		if name := property.XMLName.Local; strings.Contains(strings.ToLower(name), "version") || strings.Contains(read.dependencies, "${"+name+"}") {
			read.dependencies += property.spell()
		}
	}
	return read, nil
}

func (e element) spell() string {
	spelled := fmt.Sprintf("<%s %q %q", e.XMLName.Local, e.Attributes, strings.TrimSpace(e.Text))
	for _, child := range e.Children {
		spelled += child.spell()
	}
	return spelled + ">"
}
