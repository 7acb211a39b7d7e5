//go:build long

package jvm_test

import (
	"errors"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage/stagetest"
	"github.com/patchlane/patchlane/server/internal/language/languagetest"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

const kotlinBuild = `
-- settings.gradle.kts --
pluginManagement { repositories { mavenCentral() } }
-- build.gradle --
plugins { id 'org.jetbrains.kotlin.jvm' version '2.2.20' }
repositories { mavenCentral() }
dependencies { testImplementation 'org.jetbrains.kotlin:kotlin-test' }
test { useJUnitPlatform() }
`

// It downloads the Kotlin compiler from Maven Central.
func TestKotlinConforms(t *testing.T) {
	t.Parallel()
	needs.Program(t, "gradle")
	languagetest.Run(t, languagetest.Project{
		Archive: kotlinBuild + `-- src/main/kotlin/Sign.kt --
package shop
fun sign(n: Int): Int {
    if (n < 0) {
        return -1
    }
    return 1
}
-- src/test/kotlin/SignTest.kt --
package shop
import kotlin.test.*
class SignTest {
    @Test fun ` + "`is one (above zero)`" + `() = assertEquals(1, sign(2))
    @Test @Ignore fun skips() {}
    @Test fun twin() {}
}
class CartTest {
    @Test fun fails() = assertTrue(false, "the total is wrong")
    @Test fun twin() = assertTrue(false)
}
`,
		Passes: "is one (above zero)", Fails: "fails", Skips: "skips", Namesake: "twin",
		Source: "src/main/kotlin/Sign.kt", Ran: 6, NotRan: 4, Broken: "-- src/main/kotlin/Sign.kt --\nfun (\n",
	})
}

// It downloads the Kotlin compiler from Maven Central.
func TestAKotlinParentBuildsWithTheNewNamesAndNoEdit(t *testing.T) {
	t.Parallel()
	needs.Program(t, "gradle")
	const test = "src/test/kotlin/CartTest.kt"
	lab := targettest.Lab(t, kotlinBuild+`-- src/main/kotlin/Cart.kt --
package shop
enum class State { OPEN }
class Price(val cents: Int)
class Cart {
    fun add(n: Int) = n
}
-- src/test/kotlin/Nothing.kt --
`)
	parent, parentErr := lab.Base.Overlay(targettest.Tree(t, "-- "+test+` --
package shop
import kotlin.test.*
class CartTest {
    @Test fun hasTheNames() = assertEquals("FULL 2 over PT9S", "${State.FULL} ${Price(1).doubled()} ${TooMany().message}")
    @Test fun hasTheEdit() { assertFailsWith<TooMany> { Cart().add(10) } }
    @Test fun hasTheOverride() = assertEquals("cart", Cart().toString())
}
`))
	fixed, fixedErr := parent.Overlay(targettest.Tree(t, `-- src/main/kotlin/Cart.kt --
package shop
import java.time.Duration
enum class State { OPEN, FULL }
class Price(val cents: Int) {
    fun doubled() = 2 * cents
}
private val limit = Duration.ofSeconds(9)
class TooMany : Exception("over $limit")
class Cart {
    fun add(n: Int) = if (n > 9) throw TooMany() else n
    override fun toString() = "cart"
}
`))
	if err := errors.Join(parentErr, fixedErr); err != nil {
		t.Fatal(err)
	}
	declared, err := lab.Reader().Declare(t.Context(), parent, fixed, []string{test})
	if err != nil {
		t.Fatal(err)
	}
	stagetest.Expect(t, stagetest.BuildOn(t, lab, declared, language.Plan{}), language.Selection{},
		"shop.CartTest#hasTheEdit failed", "shop.CartTest#hasTheNames passed", "shop.CartTest#hasTheOverride failed")
}
