package jvm

import (
	"cmp"
	"fmt"
	"html"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// A POM can make Maven run code, through plugins, extensions and its parent. So a change's dependencies are
// fetched for POMs that are written here, and that hold coordinates alone.

const supplementDir = sandbox.SnapshotDir + "/jvm-supplement"

// Supplement implements language.Supplementer, for Maven. The recipe gets no passwords, since a
// dependency's own POM can name the repository to which Maven would send them.
func (r *Runner) Supplement(files *tree.Tree) (sandbox.Recipe, bool) {
	if r.Config.Runner != maven {
		return sandbox.Recipe{}, false
	}
	projects := readProjects(files)
	poms, modules := map[string]tree.File{}, ""
	for i, project := range projects {
		name := fmt.Sprint("module", i)
		poms[name+"/pom.xml"], modules = plainPOM(name, projects.requests(project)), modules+"<module>"+name+"</module>"
	}
	poms["pom.xml"] = plainPOM("all", "<packaging>pom</packaging><modules>"+modules+"</modules>")
	inputs, err := (*tree.Tree)(nil).With(poms)
	return sandbox.Recipe{
		Name: path.Base(supplementDir), Doing: "fetching the dependencies that the change asks for", Tools: r.Tools, Image: r.Config.Image,
		Key: inputs.Digest(), Inputs: inputs, Registries: true,
		Steps: []sandbox.Command{{Args: []string{"sh", "-es"}, Stdin: []byte(`. "$JVM/scripts/maven.sh"; supplement`), Env: r.scriptVariables()}},
	}, err == nil
}

func plainPOM(name, content string) tree.File {
	return tree.File{Data: fmt.Appendf(nil, "<project><modelVersion>4.0.0</modelVersion><groupId>patchlane</groupId><artifactId>%s</artifactId><version>1</version>%s</project>", name, content)}
}

// projects are the POMs that a build reads.
type projects []element

func readProjects(files *tree.Tree) (all projects) {
	names := []string{"pom.xml"}
	for i := 0; i < len(names); i++ {
		// Maven reports one that does not parse.
		project, _ := parsePOM([]byte(stage.Text(files, names[i])))
		all = append(all, project)
		for _, holder := range append([]element{project}, project.child("profiles").Children...) {
			for _, module := range holder.child("modules").Children {
				name := path.Join(path.Dir(names[i]), strings.TrimSpace(module.Text))
				if path.Ext(name) != ".xml" {
					name = path.Join(name, "pom.xml")
				}
				if files.Has(name) && !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
	}
	return all
}

func (e element) value(name string) string { return strings.TrimSpace(e.child(name).Text) }

// inherited is a project's group or version.
func (e element) inherited(name string) string {
	return cmp.Or(e.value(name), e.child("parent").value(name))
}

func (all projects) find(group, artifact string) int {
	return slices.IndexFunc(all, func(p element) bool { return p.inherited("groupId") == group && p.value("artifactId") == artifact })
}

// lineage is a project, and then its parents as far as the tree holds them.
func (all projects) lineage(project element) projects {
	line := projects{project}
	for range all {
		parent := line[len(line)-1].child("parent")
		if at := all.find(parent.value("groupId"), parent.value("artifactId")); at >= 0 {
			line = append(line, all[at])
		}
	}
	return line
}

var propertyUse = regexp.MustCompile(`\$\{[^}]*\}`)

// expand replaces the properties that a lineage defines.
func (all projects) expand(text string) string {
	const maxDepth, maxLength = 8, 1000
	for depth := 0; depth < maxDepth && len(text) < maxLength; depth++ {
		text = propertyUse.ReplaceAllStringFunc(text, func(use string) string {
			name := use[2 : len(use)-1]
			for _, project := range all {
				if value := project.child("properties").value(name); value != "" {
					return value
				}
			}
			return cmp.Or(all[0].inherited(strings.TrimPrefix(name, "project.")), use)
		})
	}
	return strings.TrimSpace(text)
}

// requests spells what a project needs from outside the tree. It leaves out whatever only an outside
// parent's properties can explain, which the base has fetched.
func (all projects) requests(project element) string {
	line := all.lineage(project)
	leftOut := map[string]bool{}
	list := func(section func(element) element) (spelled string) {
		seen := map[string]bool{}
		for _, project := range line {
			for _, d := range section(project).child("dependencies").Children {
				group, artifact, text := line.expand(d.value("groupId")), line.expand(d.value("artifactId")), line.coordinates(d)
				key := strings.Join([]string{group, artifact, d.value("type"), d.value("classifier")}, ":")
				switch {
				case seen[key]:
				case strings.Contains(text, "${") || all.find(group, artifact) >= 0 || d.value("scope") == "system":
					leftOut[key] = true
				case !leftOut[key] || d.value("version") != "":
					spelled += text
				}
				seen[key] = true
			}
		}
		return spelled
	}
	managed := list(func(project element) element { return project.child("dependencyManagement") })
	// To import a parent takes its versions and none of its plugins.
	if parent := line[len(line)-1].child("parent"); parent.Children != nil {
		parent.XMLName.Local = "dependency"
		managed += strings.Replace(line.coordinates(parent), "</dependency>", "<type>pom</type><scope>import</scope></dependency>", 1)
	}
	return "<dependencyManagement><dependencies>" + managed + "</dependencies></dependencyManagement>" +
		"<dependencies>" + list(func(project element) element { return project }) + "</dependencies>"
}

var coordinateParts = strings.Fields("dependency groupId artifactId version type classifier scope exclusions exclusion")

func (all projects) coordinates(e element) string {
	if !slices.Contains(coordinateParts, e.XMLName.Local) {
		return ""
	}
	content := html.EscapeString(all.expand(e.Text))
	for _, child := range e.Children {
		content += all.coordinates(child)
	}
	return fmt.Sprintf("<%s>%s</%[1]s>", e.XMLName.Local, content)
}
