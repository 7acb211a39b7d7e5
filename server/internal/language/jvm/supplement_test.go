package jvm_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/jvm"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
)

func TestOnlyCoordinatesReachTheStepThatFetchesForAChange(t *testing.T) {
	t.Parallel()
	files := targettest.Tree(t, `-- pom.xml --
<project>
  <parent><groupId>outside</groupId><artifactId>house</artifactId><version>3</version></parent>
  <groupId>example</groupId><artifactId>shop</artifactId><version>1</version>
  <modules><module>core</module><module>app</module></modules>
  <properties><money.version>${minor}.0</money.version><minor>2</minor><maven.ext.class.path>steers</maven.ext.class.path></properties>
  <dependencyManagement><dependencies>`+dependency("a", "money", "${money.version}")+dependency("a", "unknown", "${of.the.house}")+`</dependencies></dependencyManagement>
  <build><extensions><extension><artifactId>steers</artifactId></extension></extensions></build>
  <repositories><repository><url>steers</url></repository></repositories>
</project>
-- .mvn/maven.config --
steers
`+pom("core", "")+pom("app", "<dependencies>"+dependency("${project.groupId}", "core", "1")+dependency("a", "unknown", "")+dependency("a", "&lt;build&gt;", "1")+"</dependencies>"))
	runner, err := jvm.Language{}.NewRunner(files, &config.Config{Runner: "maven"})
	if err != nil {
		t.Fatal(err)
	}
	recipe, able := runner.(language.Supplementer).Supplement(files)
	var given bytes.Buffer
	if err := recipe.Inputs.WriteTar(&given); err != nil || !able || recipe.FetchOnly {
		t.Fatalf("got %+v, %v", recipe, err)
	}
	for text, want := range map[string]bool{
		dependency("a", "money", "2.0"): true, "house</artifactId><version>3</version><type>pom</type><scope>import": true,
		"steers": false, "<parent>": false, "<build>": false, "unknown": false, "core": false,
	} {
		if strings.Contains(given.String(), text) != want {
			t.Errorf("want %q to be there: %t, in\n%s", text, want, strings.ReplaceAll(given.String(), "\x00", ""))
		}
	}
}
