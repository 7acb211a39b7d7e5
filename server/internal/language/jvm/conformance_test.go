package jvm_test

import (
	"slices"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage/stagetest"
	"github.com/patchlane/patchlane/server/internal/language/languagetest"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

// shop has two modules, of which one is on JUnit 4. Its tests need what the build's settings give them.
const shop = `
-- core/src/main/java/shop/Sign.java --
package shop;
public class Sign {
  public static int of(int n) {
    if (n < 0) {
      return -1;
    }
    return 1;
  }
}
-- core/src/test/java/shop/SignTest.java --
package shop;
public class SignTest {
  @org.junit.Test public void fails() { org.junit.Assert.fail("the total is wrong"); }
  @org.junit.Test public void twin() { throw new IllegalStateException(); }
}
-- app/src/test/java/shop/CartTest.java --
package shop;
import static org.junit.jupiter.api.Assertions.*;
import org.junit.jupiter.api.*;
class CartTest {
  @Test void passes() {
    assertEquals(1, Sign.of(2));
    assertEquals("EUR 2", System.getProperty("currency") + " " + System.getProperty("digits"));
    assertTrue(new java.io.File("src/test/java/shop/CartTest.java").exists());
  }
  @Test @Disabled("not yet") void skips() {}
  @Test @Tag("slow") void leftOut() { System.exit(3); }
  @Nested class Empty { @RepeatedTest(2) void twin() {} }
}
-- app/src/test/java/shop/ExcludedTest.java --
package shop;
class ExcludedTest { @org.junit.jupiter.api.Test void leftOut() { System.exit(3); } }
`

func conforms(t *testing.T, build string) {
	t.Helper()
	languagetest.Run(t, languagetest.Project{
		Archive: shop + build, Passes: "CartTest#passes", Fails: "fails", Skips: "CartTest.skips", Namesake: "twin",
		Source: "core/src/main/java/shop/Sign.java", Ran: 7, NotRan: 5, Broken: "-- core/src/main/java/shop/Sign.java --\nclass {\n",
	})
}

func pom(name, rest string) string {
	return "-- " + name + "/pom.xml --\n<project><modelVersion>4.0.0</modelVersion><artifactId>" + name + "</artifactId>" +
		"<parent><groupId>example</groupId><artifactId>shop</artifactId><version>1</version></parent>" + rest + "</project>\n"
}

func dependency(group, artifact, version string) string {
	return "<dependency><groupId>" + group + "</groupId><artifactId>" + artifact + "</artifactId><version>" + version + "</version></dependency>"
}

// It downloads from Maven Central.
func TestMavenConforms(t *testing.T) {
	t.Parallel()
	needs.Program(t, "mvn")
	conforms(t, `-- patchlane.yaml --
env: {MAVEN_OPTS: -Xmx1g}
-- pom.xml --
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId><artifactId>shop</artifactId><version>1</version><packaging>pom</packaging>
  <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
  <modules><module>core</module><module>app</module></modules>
</project>
`+pom("core", "<dependencies>"+dependency("junit", "junit", "4.11")+"</dependencies>")+
		pom("app", "<dependencies>"+dependency("example", "core", "1")+dependency("org.junit.jupiter", "junit-jupiter-api", "5.11.4")+`</dependencies>
<build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version><configuration>
  <argLine>@{argLine} -Ddigits=2</argLine>
  <systemPropertyVariables><currency>EUR</currency></systemPropertyVariables>
  <excludes><exclude>**/Excluded*.java</exclude></excludes>
  <excludedGroups>slow</excludedGroups>
</configuration></plugin></plugins></build>`))
}

// It downloads from Maven Central.
func TestGradleConforms(t *testing.T) {
	t.Parallel()
	needs.Program(t, "gradle")
	conforms(t, `-- settings.gradle --
include 'core', 'app'
dependencyResolutionManagement { repositories { mavenCentral() } }
-- core/build.gradle --
plugins { id 'java' }
dependencies { testImplementation 'junit:junit:4.13.2' }
-- app/build.gradle --
plugins { id 'java' }
dependencies {
  implementation project(':core')
  testImplementation 'org.junit.jupiter:junit-jupiter:5.11.4'
}
test {
  useJUnitPlatform { excludeTags 'slow' }
  exclude '**/Excluded*'
  systemProperty 'currency', 'EUR'
  jvmArgs '-Ddigits=2'
}
`)
}

// It downloads from Maven Central.
func TestJUnit4CasesGoByPosition(t *testing.T) {
	t.Parallel()
	needs.Program(t, "mvn")
	lab := targettest.Lab(t, `-- pom.xml --
<project>
  <modelVersion>4.0.0</modelVersion><groupId>example</groupId><artifactId>shop</artifactId><version>1</version>
  <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
  <dependencies>`+dependency("junit", "junit", "4.13.2")+dependency("pl.pragmatists", "JUnitParams", "1.1.1")+`</dependencies>
</project>
-- src/test/java/RowsTest.java --
import org.junit.runners.Parameterized;
@org.junit.runner.RunWith(Parameterized.class)
public class RowsTest {
  @Parameterized.Parameters(name = "{index}: {0}") public static Object[] rows() { return new Object[] {Math.random(), "a [1]"}; }
  @Parameterized.Parameter public Object row;
  @org.junit.Test public void adds() {}
}
-- src/test/java/ParamsTest.java --
import junitparams.Parameters;
@org.junit.runner.RunWith(junitparams.JUnitParamsRunner.class)
public class ParamsTest {
  Object[] rows() { return new Object[] {Math.random(), "b (2)"}; }
  @org.junit.Test @Parameters(method = "rows") public void adds(Object row) {}
  @org.junit.Test @Parameters(method = "rows") @junitparams.naming.TestCaseName("[{index}] {params} ({method})") public void takes(Object row) {}
}
`)
	suite := stagetest.BuildOn(t, lab, lab.Base, language.Plan{})
	want := []string{"ParamsTest#adds[0]", "ParamsTest#adds[1]", "ParamsTest#takes[0]", "ParamsTest#takes[1]", "RowsTest#adds[0]", "RowsTest#adds[1]"}
	for _, names := range [][]string{nil, want} {
		report, err := suite.Run(t.Context(), language.Selection{Names: names})
		if err != nil {
			t.Fatal(err)
		}
		if got := report.IDs(language.Passed); !slices.Equal(got, want) {
			t.Errorf("asked for %q, got %q %s", names, got, report.Fault)
		}
	}
	if !lab.Match("adds[1: a [1]]", "RowsTest#adds[1]") || lab.Match("adds[1: a [1]]", "RowsTest#adds[0]") {
		t.Error("a case's name as Maven prints it does not pick that case")
	}
}
