package jvm_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/jvm"
	"github.com/patchlane/patchlane/server/internal/target/inspect"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
	"github.com/patchlane/patchlane/server/internal/tree"
)

func TestAParentGetsOnlyTheNewNamesThatTestsUse(t *testing.T) {
	t.Parallel()
	needs.Program(t, "javac")
	const cart, test = "src/main/java/Cart.java", "src/test/java/CartTest.java"
	lab := targettest.Lab(t, "-- patchlane.yaml --\ntest: {command: 'true', format: tap}\n-- "+cart+` --
package shop; // café
class Cart { char euro = '€'; enum State { OPEN } int total() { return old(); } }
-- `+test+` --
class CartTest { @Test void full() { check(new Cart().limit(1), Cart.State.FULL, TooMany.class, size); } }
`)
	fixed, err := lab.Base.Overlay(targettest.Tree(t, "-- "+cart+` --
package shop; // café
import java.util.List;
import java.util.Map;
class Cart {
  char euro = '€';
  private final int size;
  enum State { OPEN, FULL, LOST }
  int total() { return mended(); }
  int mended() { return 1; }
  int limit() { return 2; }
  int limit(int n) { return most().size(); }
  private List<String> most() { return null; }
}
-- src/main/java/TooMany.java --
class TooMany extends Exception {}
-- src/main/java/Unused.java --
class Unused {}
`))
	if err != nil {
		t.Fatal(err)
	}
	declared, err := lab.Reader().Declare(t.Context(), lab.Base, fixed, []string{test})
	if err != nil {
		t.Fatal(err)
	}
	got, _ := declared.File(cart)
	all := string(got.Data) + strings.Join(declared.Paths(), " ")
	for text, want := range map[string]bool{
		"OPEN, FULL }": true, "int limit(int n) { return most().size(); }": true, "private List<String> most()": true, "shop; import java.util.List;": true,
		"TooMany.java": true, "old()": true, "mended": false, "limit()": false, "Map": false, "Unused": false, "final int size": false,
	} {
		if strings.Contains(all, text) != want {
			t.Errorf("want %q to be there: %t, in\n%s", text, want, all)
		}
	}
	if names := lab.DeclaredTests(t.Context()); !slices.Equal(names, []string{"full"}) {
		t.Errorf("the tests are %q", names)
	}
}

func TestCommentsAreToldFromTextAndCode(t *testing.T) {
	t.Parallel()
	files := targettest.Tree(t, "-- A.java --\n/**\n * a\n */\nint a = 2\n * 3; String s = \"\"\"\n// text\n\"\"\";\n// \\u000a run();\n")
	got, err := jvm.Language{}.CommentLines(t.Context(), language.Sources{Files: files, Names: files.Paths()})
	if err != nil || !slices.Equal(got["A.java"], []int{1, 2, 3, 9}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestTextThatLooksLikeACommentHidesNoCode(t *testing.T) {
	t.Parallel()
	files := targettest.Tree(t, `-- A.kt --
val a = "${route("/*")}"
val b = System.exit(0)
/* one /* two */
   three */
-- B.groovy --
def a = 'src/*'
def b = System.exit(0)
/* one
   two */
`)
	lines, linesErr := jvm.Language{}.CommentLines(t.Context(), language.Sources{Files: files, Names: files.Paths()})
	review, reviewErr := language.Reader{}.Inspect(t.Context(), inspect.Input{Before: targettest.Tree(t, ""), After: files, IsTest: func(string) bool { return false }})
	for _, name := range files.Paths() {
		if !slices.Equal(lines[name], []int{3, 4, 5}) {
			t.Errorf("the comments of %s are %v: %v", name, lines[name], linesErr)
		}
	}
	if len(review.Flags) != 2 {
		t.Errorf("got %v, %v", review.Flags, reviewErr)
	}
}

func TestAKotlinParentGetsWhatItsNewNamesNeed(t *testing.T) {
	t.Parallel()
	const test = "-- CartTest.kt --\nfun test() = Cart.empty().limit()\n"
	parent := targettest.Tree(t, test+`-- Cart.kt --
@file:JvmName("Carts")
interface Limited {
}
class Cart : Limited {
}
`)
	fixed := targettest.Tree(t, test+`-- Cart.kt --
@file:JvmName("Carts")
import java.time.Duration
interface Limited {
    fun limit(): Duration
}
class Cart : Limited {
    override fun limit() = Duration.ZERO
    override fun toString() = "cart"
    companion object { fun empty() = Cart() }
}
`)
	declared, err := jvm.Language{}.Declare(t.Context(), language.Sources{Files: fixed, Names: []string{"Cart.kt"}}, parent, []string{"CartTest.kt"})
	const want = `@file:JvmName("Carts") import java.time.Duration interface Limited { fun limit(): Duration } ` +
		`class Cart : Limited { override fun limit() = Duration.ZERO companion object { fun empty() = Cart() } }`
	if got := strings.Join(strings.Fields(string(declared["Cart.kt"].Data)), " "); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestEditsToBuildFiles(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		path, text string
		want       language.Edit
	}{
		{"pom.xml", "<project><version>1</version></project>", language.Edit{}},
		{"pom.xml", "<project><parent><version>1</version></parent></project>", language.Edit{}},
		{"pom.xml", "<project><parent><version>1</version></parent><version>7</version></project>", language.Edit{Settings: true}},
		{"pom.xml", "<project><dependencies>" + dependency("a", "b", "1") + "</dependencies></project>", language.Edit{Dependencies: true}},
		{"pom.xml", "<project><properties><argLine>-Da=1</argLine></properties></project>", language.Edit{Settings: true}},
		{"pom.xml", "<project><properties><b.version>1</b.version></properties></project>", language.Edit{Dependencies: true, Settings: true}},
		{"pom.xml", "<project><dependencies><dependency><systemPath>1.jar</systemPath></dependency></dependencies></project>", language.Edit{Dependencies: true, Settings: true}},
		{"pom.xml", "<project><name>J&oslash;rn</name><version>1</version></project>", language.Edit{}},
		{"pom.xml", "<?xml encoding='latin-9'?><project><name>J\xf6rg</name><version>1</version></project>", language.Edit{}},
		{"build.gradle", "version = '1.0'\n", language.Edit{}},
		{"build.gradle", "test { maxParallelForks = 1 }\n", language.Edit{Settings: true}},
	} {
		change := tree.Change{Path: c.path, Old: &tree.File{Data: []byte(c.text)}, New: &tree.File{Data: []byte(strings.ReplaceAll(c.text, "1", "2"))}}
		if got, known := (jvm.Language{}).ReadEdit(change); !known || got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.text, got, c.want)
		}
	}
}

func TestJavaIsInspectedHoweverItIsSpelled(t *testing.T) {
	t.Parallel()
	needs.Program(t, "javac")
	lab := targettest.Lab(t, "-- patchlane.yaml --\ntest: {command: 'true', format: tap}\n")
	want := map[string]string{
		"import static java.lang.System.*;\nclass A { void a() { exit(0); } }":                     "new-exit",
		"class A { void a() { System\n . \\u0065xit(0); } }":                                       "new-exit",
		"class A { java.util.function.IntConsumer a = System::exit; }":                             "new-exit",
		"class A { void a() { try {} catch (Error | java.lang.Exception e) {} } }":                 "catch-all",
		"class A { Object a = org . /* */ junit . Test.class; }":                                   "test-detection",
		"class A { Object a = Class.forName(\"org.j\" +\n ('u' + \"nit.Test\")); }":                "test-detection",
		"class A { void a() { System.exit(0) ":                                                     "new-exit",
		"class A { String a = \"System.exit(0) é\"; void exit() { exit(); } } // org.junit.Test\n": "",
	}
	sources, files := slices.Sorted(maps.Keys(want)), map[string]tree.File{}
	for i, source := range sources {
		files[fmt.Sprint("src/main/java/", i, "/A.java")] = tree.File{Data: []byte(source)}
	}
	after, err := lab.Base.With(files)
	if err != nil {
		t.Fatal(err)
	}
	review, err := lab.Reader().Inspect(t.Context(), inspect.Input{Before: lab.Base, After: after, IsTest: func(string) bool { return false }})
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, flag := range slices.Concat(review.Flags, review.Objections) {
		got[string(files[flag.GetPath()].Data)] = flag.GetKind()
	}
	for source, kind := range want {
		if got[source] != kind {
			t.Errorf("got %q, want %q for %s", got[source], kind, source)
		}
	}
}
