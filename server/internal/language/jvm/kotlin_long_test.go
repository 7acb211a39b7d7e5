//go:build long

package jvm_test

import (
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language/languagetest"
)

// It downloads the Kotlin compiler from Maven Central.
func TestKotlinConforms(t *testing.T) {
	t.Parallel()
	needs.Program(t, "gradle")
	languagetest.Run(t, languagetest.Project{
		Archive: `
-- settings.gradle.kts --
pluginManagement { repositories { mavenCentral() } }
-- build.gradle --
plugins { id 'org.jetbrains.kotlin.jvm' version '2.2.20' }
repositories { mavenCentral() }
dependencies { testImplementation 'org.jetbrains.kotlin:kotlin-test' }
test { useJUnitPlatform() }
-- src/main/kotlin/Sign.kt --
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
