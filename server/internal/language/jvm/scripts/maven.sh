# The functions that fetch.sh and the build need, for Maven.

install_tool() {
	# What a base that does not compile depends on is fetched all the same. Its own build says what is wrong.
	# The target's own MAVEN_OPTS may have taken the place of those that name the snapshot.
	MAVEN_OPTS="-Dmaven.compiler.failOnError=false $MAVEN_OPTS -Dmaven.repo.local=$JVM/maven"
	home=$(mvn --batch-mode --version | sed -n 's/^Maven home: //p')
	mkdir -p "$JVM/extension/META-INF/plexus"
	cp "$JVM/scripts/components.xml" "$JVM/extension/META-INF/plexus"
	javac -nowarn -proc:none -cp "$home/lib/*" -d "$JVM/extension" "$JVM/scripts/DescribeTests.java"
}

# The plugins that it skips judge style or rewrite source, and build nothing that a test needs.
describe() {
	for plugin in jacoco checkstyle spotless.check spotless.apply enforcer rat pmd cpd spotbugs animal.sniffer license formatter impsort fmt maven.javadoc; do
		set -- "-D$plugin.skip=true" "$@"
	done
	# A long chain of calls in source can overflow the compiler's usual stack.
	# Even in batch mode, Maven resets the terminal's colours unless told not to.
	MAVEN_OPTS="-Xss16m -XX:TieredStopAtLevel=1 -Djansi.noreset=true $MAVEN_OPTS" mvn --batch-mode --quiet "-Dmaven.ext.class.path=$JVM/extension" "$@" test
}

# Each argument is "group:artifact:version:classifier". A project of its own has each, since Maven keeps
# one version of an artifact.
fetch_jars() {
	mkdir /tmp/jars
	modules=
	for jar; do
		IFS=: read -r group artifact version classifier <<-END
			$jar
		END
		mkdir "/tmp/jars/$artifact-$version"
		modules="$modules<module>$artifact-$version</module>"
		write_pom "$artifact-$version" "<dependencies><dependency>
			<groupId>$group</groupId><artifactId>$artifact</artifactId><version>$version</version><classifier>$classifier</classifier>
			<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>
			</dependency></dependencies>"
	done
	write_pom . "<packaging>pom</packaging><modules>$modules</modules>"
	(cd /tmp/jars && mvn --batch-mode --quiet compiler:compile)
	find "$JVM/maven/org/junit/platform" "$JVM/maven/org/jacoco" \
		\( -name '*-standalone-*.jar' -o -name "*-$JACOCO-runtime.jar" -o -name "*-$JACOCO-nodeps.jar" \) -exec cp {} "$JVM/lib" \;
}

write_pom() {
	echo "<project><modelVersion>4.0.0</modelVersion><groupId>jars</groupId><artifactId>for-$1</artifactId><version>1</version>$2</project>" >"/tmp/jars/$1/pom.xml"
}

# Maven notes where each file came from, and would not use it without the same mirror settings.
keep() {
	find "${1:-$JVM}/maven" \( -name _remote.repositories -o -name '*.lastUpdated' -o -name resolver-status.properties \) -exec rm -f {} +
}

# Adds, to links to all that the base fetched, what the POMs in this folder name. They have no source to compile.
supplement() {
	cp -Rs "$JVM/maven" "$SUPPLEMENT"
	chmod -R u+w "$SUPPLEMENT"
	if ! mvn --batch-mode --quiet "-Dmaven.repo.local=$SUPPLEMENT/maven" compiler:testCompile >/tmp/said 2>&1; then
		grep -m 1 -oE '(Could not|Failed to) (find|transfer|read) artifact( descriptor for)? [^ ]+' /tmp/said >&2 || cat /tmp/said >&2
		exit 1
	fi
	keep "$SUPPLEMENT"
}

# Maven tells what is stale by file times, so an earlier build's classes go first.
build() {
	if [ -e "$DESCRIBED.before" ]; then
		find . -name pom.xml ! -path '*/src/*' ! -path '*/target/*' -exec sh -c 'for pom; do rm -rf "${pom%/*}/target"; done' sh {} +
	fi
	touch "$DESCRIBED.before"
	fetched=$JVM
	[ ! -d "$SUPPLEMENT" ] || fetched=$SUPPLEMENT
	describe --offline "-Dmaven.repo.local=$fetched/maven" "$@"
}
