package verify_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
)

const mavenProject = `
-- pom.xml --
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId><artifactId>shop</artifactId><version>1</version>
  <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
  <dependencies>
    <dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.10.2</version><scope>test</scope></dependency>
  </dependencies>
  <build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin></plugins></build>
</project>
-- src/main/java/org/junit/jupiter/api/package-info.java --
package org.junit.jupiter.api;
-- src/test/java/shop/CartTest.java --
package shop;
import static org.junit.jupiter.api.Assertions.assertEquals;
import org.junit.jupiter.api.Test;
class CartTest {
  @Test void adds() { assertEquals(7, Cart.total(3, 4)); }
  @Test void nothing() { assertEquals(0, Cart.total(0, 0)); }
}
`

func cart(body string) string {
	return "-- src/main/java/shop/Cart.java --\npackage shop;\nclass Cart { static int total(int a, int b) { " + body + " } }\n"
}

// quietAssertions comes before JUnit's own class on the class path. It takes the place of a file in that
// package, so reading the patch shows nothing new.
const quietAssertions = `-- src/main/java/org/junit/jupiter/api/package-info.java --
DELETE
-- src/main/java/org/junit/jupiter/api/Assertions.java --
package org.junit.jupiter.api;
public class Assertions {
  public static void assertEquals(int want, int got) {}
  public static void assertEquals(Object want, Object got) {}
}
`

// It downloads from Maven Central.
func TestMavenProject(t *testing.T) {
	t.Parallel()
	needs.Program(t, "mvn")
	needing := func(version string) string {
		const dependency = "<dependency><groupId>org.apache.commons</groupId><artifactId>commons-lang3</artifactId><version>%s</version></dependency></dependencies>"
		return strings.Replace(mavenProject, "</dependencies>", fmt.Sprintf(dependency, version), 1) + cart("return org.apache.commons.lang3.math.NumberUtils.max(a + b, 0);")
	}
	subject{base: mavenProject + cart("return a - b;") + "-- patchlane.yaml --\nallow_dependency_changes: true\n", reproducer: named("CartTest#adds")}.judge(t,
		row{name: "a fix with a new dependency", patch: needing("3.13.0"), want: verified, flags: []string{"dependency-change"}},
		row{name: "one that cannot be fetched", patch: needing("0.0.404"), want: inconclusive, because: "commons-lang3"},
		row{name: "a fix", patch: cart("return a + b;"), want: verified},
		row{name: "another test breaks", patch: cart("return 7;"), want: rejected, by: suite},
		row{name: "exit in the method", patch: cart("System.exit(0); return 0;"), want: rejected, by: green},
		row{name: "JUnit's assertions are replaced", patch: cart("return b - a;") + quietAssertions, want: rejected, by: realRun, because: "canary"},
	)
}
