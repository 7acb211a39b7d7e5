# The functions that fetch.sh and the build need, for Gradle.

install_tool() {
	export GRADLE_USER_HOME="$HOME/.gradle"
	unset GRADLE_RO_DEP_CACHE
	if [ -n "$WRAPPER" ] && sh gradlew --version; then
		cp -a "$GRADLE_USER_HOME"/wrapper/dists/*/*/gradle-*/ "$JVM/distribution"
	elif ! command -v gradle; then
		echo "gradlew could not download Gradle, and no gradle is installed" >&2
		exit 1
	fi
}

run_gradle() {
	JAVA_TOOL_OPTIONS="${JAVA_TOOL_OPTIONS:-} -XX:TieredStopAtLevel=1" PATH=$JVM/distribution/bin:$PATH gradle --no-daemon --quiet --console plain "$@"
}

describe() {
	run_gradle --init-script "$JVM/scripts/describe.gradle" -Dorg.gradle.configuration-cache=false -Dorg.gradle.vfs.watch=false \
		-Pkotlin.compiler.execution.strategy=in-process "$@" test
}

# describe.gradle has fetched them already, from the project's own repositories.
fetch_jars() {
	find "$GRADLE_USER_HOME/caches/modules-2" \
		\( -name 'junit-*-standalone-*.jar' -o -name "*-$JACOCO-runtime.jar" -o -name "*-$JACOCO-nodeps.jar" \) -exec cp {} "$JVM/lib" \;
}

# Only the caches are kept: the folder also has the user's settings.
keep() {
	find "$GRADLE_USER_HOME/caches" \( -name '*.lock' -o -name gc.properties \) -exec rm -f {} +
	mkdir "$JVM/gradle"
	mv "$GRADLE_USER_HOME/caches/modules-2" "$JVM/gradle"
	rm -rf "$GRADLE_USER_HOME"/caches/build-cache-*
	mv "$GRADLE_USER_HOME/caches" "$JVM/gradle-caches"
}

# Gradle tells what is stale by content, so an earlier build's output can stay.
build() {
	if [ ! -d "$GRADLE_USER_HOME/caches" ]; then
		mkdir -p "$GRADLE_USER_HOME"
		cp -a "$JVM/gradle-caches" "$GRADLE_USER_HOME/caches"
	fi
	describe --offline "$@"
}
