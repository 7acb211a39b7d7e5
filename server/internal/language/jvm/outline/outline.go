// Package outline reads Java source with javac's own parser.
package outline

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
)

const snapshotDir = sandbox.SnapshotDir + "/java-outline"

var (
	//go:embed Outline.java
	outlineSource []byte
	//go:embed Constructs.java
	constructsSource []byte
)

// Member is an import, a type, a method, a field or an enum's constant.
type Member struct {
	// Kind is "import", "type", "method", "field" or "constant", or in Kotlin "package" or "initialiser".
	Kind string
	// Name has a method's number of parameters, as in "add/2". Detail tells namesakes apart.
	Name, Detail string
	// Modifiers has the annotations too.
	Modifiers  string
	Start, End int
	// Uses lists the names within it.
	Uses    []string
	Members []Member
}

// Companion is the Name of a companion object of Kotlin's that has none of its own.
const Companion = "Companion"

// Read returns the top of each file, in one run of the parser.
func Read(ctx context.Context, reader language.Reader, sources []string) ([][]Member, error) {
	return parse[Member](ctx, reader, sources)
}

// Construct is a piece of a file.
type Construct struct {
	// Kind is "string" or "number", for which What is the value, or else "code". That is a name, as in
	// "System.exit", or one of "import a.B", "new B", "catch B", "static {" and "boolean equals(".
	Kind, What string
	Line       int
}

// Constructs returns those of each file, and nil for one that does not parse.
func Constructs(ctx context.Context, reader language.Reader, sources []string) ([][]Construct, error) {
	return parse[Construct](ctx, reader, sources, "constructs")
}

func parse[T any](ctx context.Context, reader language.Reader, sources []string, args ...string) ([][]T, error) {
	if len(sources) == 0 {
		return nil, nil
	}
	var input bytes.Buffer
	for _, source := range sources {
		input.WriteString(base64.StdEncoding.EncodeToString([]byte(source)) + "\n")
	}
	recipe := sandbox.Recipe{
		Name: "java-outline", Doing: "compiling the reader of Java source", Tools: []string{"java", "javac"}, Image: reader.Config.Image,
		Steps: []sandbox.Command{
			{Args: []string{"sh", "-c", "cat >Constructs.java"}, Dir: snapshotDir, Stdin: constructsSource},
			// Java 8 keeps its compiler in tools.jar.
			{Args: []string{"sh", "-c", `cat >Outline.java && javac -nowarn -cp "$JAVA_HOME/lib/tools.jar" *.java`}, Dir: snapshotDir, Stdin: outlineSource},
		},
	}
	result, err := reader.Isolated(ctx, recipe, sandbox.Command{
		Args: append([]string{"sh", "-c", `exec java -XX:TieredStopAtLevel=1 -Xss16m -cp "$0:$JAVA_HOME/lib/tools.jar" Outline "$@"`, snapshotDir}, args...), Stdin: input.Bytes(),
	})
	if err != nil {
		return nil, err
	}
	files := make([][]T, len(sources))
	decoder := json.NewDecoder(bytes.NewReader(result.Stdout))
	for i := range files {
		if decoder.Decode(&files[i]) != nil {
			return nil, fmt.Errorf("javac's parser %s", stage.Describe(result))
		}
	}
	return files, nil
}
