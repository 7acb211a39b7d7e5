# Builds the base once, which fetches all that the build needs, and adds what runs and measures tests.
# The arguments are for the build tool.
set -eu
. "$JVM/scripts/$TOOL.sh"
export DESCRIBED=/tmp/described JUNIT=org.junit.platform:junit-platform-console-standalone
export JARS="$JUNIT:$DEFAULT_JUNIT: org.jacoco:org.jacoco.agent:$JACOCO:runtime org.jacoco:org.jacoco.cli:$JACOCO:nodeps"
mkdir "$DESCRIBED" "$JVM/lib" "$JVM/launcher"
install_tool
describe "$@"

# The launcher and its engines must be of the same release as the project's JUnit.
own=$(find "$DESCRIBED" -type f -exec cat {} + | tr '\0' '\n' | sed -n "s/^classpath=.*\/junit-platform-commons-\(.*\)\.jar$/$JUNIT:\1:/p")
fetch_jars $(printf '%s\n' $JARS $own | sort -u)
keep

junit=$JVM/lib/junit-platform-console-standalone-$DEFAULT_JUNIT.jar
if [ ! -f "$junit" ]; then
	echo "the build has no task that runs tests on the JVM" >&2
	exit 1
fi
javac -nowarn -proc:none -source 8 -target 8 -cp "$junit" -d "$JVM/launcher" "$JVM/scripts/Launch.java" "$JVM/scripts/Reporter.java"
