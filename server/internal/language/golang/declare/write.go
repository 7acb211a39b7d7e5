package declare

import (
	"fmt"
	"go/ast"
	"go/token"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/language/golang/scan"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// write puts each field into its struct, and all else into a file beside the one that the fix has it in.
func write(parent *tree.Tree, given []*declaration) map[string]tree.File {
	files := map[string]tree.File{}
	byFile := map[string][]*declaration{}
	for _, d := range given {
		if d.isField {
			addField(parent, files, d)
		}
		byFile[d.path] = append(byFile[d.path], d)
	}
	for name, declarations := range byFile {
		file := declarations[0].file
		var body strings.Builder
		for _, d := range declarations {
			if d.isField {
				// The struct's own file may lack the imports that the field's type needs.
				fmt.Fprintf(&body, "\ntype %s = %s\n", fieldType(d), strings.TrimPrefix(d.text, d.names[0]+" "))
			} else {
				fmt.Fprintf(&body, "\n%s\n", d.text)
			}
		}
		// The name keeps its ending, which may say which systems it is for.
		declared := path.Join(path.Dir(name), "declared-"+path.Base(name))
		files[declared] = tree.File{Data: fmt.Appendf(nil, "%s\n\npackage %s\n%s%s", scan.Constraint(file), file.Name.Name, usedImports(file, declarations), body.String())}
	}
	return files
}

func fieldType(d *declaration) string { return "declared" + d.owner + "_" + d.names[0] }

func addField(parent *tree.Tree, files map[string]tree.File, d *declaration) {
	current, err := parent.With(files)
	if err != nil {
		return
	}
	positions := token.NewFileSet()
	for _, file := range parseFolder(positions, current, path.Dir(d.path), false) {
		for node := range ast.Preorder(file) {
			spec, isType := node.(*ast.TypeSpec)
			if !isType || spec.Name.Name != d.owner {
				continue
			}
			if structure, ok := spec.Type.(*ast.StructType); ok {
				end := positions.PositionFor(structure.Fields.Closing, false)
				source, _ := current.File(end.Filename)
				field := fmt.Sprintf("\n%s %s\n", d.names[0], fieldType(d))
				files[end.Filename] = tree.File{Data: slices.Concat(source.Data[:end.Offset], []byte(field), source.Data[end.Offset:]), Mode: source.Mode}
				return
			}
		}
	}
}

// usedImports spells the imports of a file that some of its declarations use, since Go refuses any other.
func usedImports(file *ast.File, declarations []*declaration) (lines string) {
	var code []ast.Node
	for _, d := range declarations {
		code = append(code, d.node)
	}
	named, used := scan.Qualifiers(file), scan.Qualifiers(code...)
	for _, spec := range file.Imports {
		if name := scan.ImportName(spec, named); used[name] {
			lines += fmt.Sprintf("\nimport %s %s\n", name, spec.Path.Value)
		} else if spec.Path.Value == `"embed"` {
			lines += "\nimport _ \"embed\"\n"
		}
	}
	return lines
}
