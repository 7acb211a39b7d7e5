package patchlane;

import java.io.File;
import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.Collection;
import java.util.Map;
import java.util.Properties;
import org.apache.maven.artifact.DependencyResolutionRequiredException;
import org.apache.maven.execution.MojoExecutionEvent;
import org.apache.maven.execution.MojoExecutionListener;
import org.apache.maven.plugin.MojoExecutionException;
import org.apache.maven.project.MavenProject;
import org.codehaus.plexus.util.cli.CommandLineUtils;

/** A Maven extension that writes down how Surefire would run each module's tests, and has it run none. */
public final class DescribeTests implements MojoExecutionListener {
    private Object surefire;
    private StringBuilder description;
    private int count;

    @Override
    public synchronized void beforeMojoExecution(MojoExecutionEvent event) throws MojoExecutionException {
        if (!event.getExecution().getArtifactId().equals("maven-surefire-plugin")) {
            return;
        }
        surefire = event.getMojo();
        description = new StringBuilder();
        try {
            add("name", event.getExecution().getExecutionId().replace("default-test", ""));
            describe(event.getProject());
            field("skip").set(surefire, true);
            Files.write(Paths.get(System.getenv("DESCRIBED"), String.valueOf(count++)), description.toString().getBytes(StandardCharsets.UTF_8));
        } catch (Exception failure) {
            throw new MojoExecutionException("Surefire's settings cannot be read", failure);
        }
    }

    private void describe(MavenProject project) throws Exception {
        add("module", project.getBasedir());
        add("dir", get("workingDirectory") == null ? project.getBasedir() : get("workingDirectory"));
        add("classes", project.getBuild().getOutputDirectory());
        if (!Arrays.asList(get("skip"), get("skipTests"), get("skipExec")).contains(true)) {
            add("testClasses", get("testClassesDirectory"));
        }
        describeClasspath(project);
        add("include", get("includes"));
        add("exclude", get("excludes"));
        add("include", lines(get("includesFile")));
        add("exclude", lines(get("excludesFile")));
        add("tag", get("groups"));
        add("excludedTag", get("excludedGroups"));
        if (!Boolean.FALSE.equals(get("enableAssertions"))) {
            add("argument", "-ea");
        }
        if (get("argLine") != null) {
            String line = (String) get("argLine");
            for (String name : project.getProperties().stringPropertyNames()) {
                line = line.replace("@{" + name + "}", project.getProperties().getProperty(name));
            }
            // What is still unset belongs to a plugin that was skipped, such as JaCoCo's.
            add("argument", CommandLineUtils.translateCommandline(line.replaceAll("[@$]\\{[^}]*}", "").replaceAll("\\s", " ")));
        }
        add("argument", "-Dbasedir=" + project.getBasedir());
        addPairs("argument", "-D", junitParameters());
        addPairs("argument", "-D", get("systemProperties"));
        addPairs("argument", "-D", get("systemPropertyVariables"));
        addPairs("env", "", get("environmentVariables"));
    }

    private void describeClasspath(MavenProject project) throws DependencyResolutionRequiredException, IllegalAccessException {
        add("classpath", get("testClassesDirectory"));
        add("classpath", get("classesDirectory"));
        add("classpath", project.getTestClasspathElements());
        add("classpath", get("additionalClasspathElements"));
    }

    private Properties junitParameters() throws IllegalAccessException, IOException {
        Properties parameters = new Properties();
        if (get("properties") instanceof Properties) {
            parameters.load(new java.io.StringReader(((Properties) get("properties")).getProperty("configurationParameters", "")));
        }
        return parameters;
    }

    private static Object lines(Object file) throws IOException {
        return file == null ? null : Files.readAllLines(((File) file).toPath());
    }

    private void add(String key, Object value) {
        if (value instanceof Object[]) {
            add(key, Arrays.asList((Object[]) value));
        } else if (value instanceof Collection) {
            ((Collection<?>) value).forEach(element -> add(key, element));
        } else if (value != null) {
            description.append(key).append('=').append(value).append('\0');
        }
    }

    private void addPairs(String key, String prefix, Object pairs) {
        if (pairs instanceof Map) {
            ((Map<?, ?>) pairs).forEach((name, value) -> add(key, prefix + name + "=" + (value == null ? "" : value)));
        }
    }

    /** Surefire's classes are not visible from here, and its settings differ by version. */
    private Field field(String name) {
        for (Class<?> type = surefire.getClass(); type != null; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (field.getName().equals(name)) {
                    field.setAccessible(true);
                    return field;
                }
            }
        }
        return null;
    }

    private Object get(String name) throws IllegalAccessException {
        return field(name) == null ? null : field(name).get(surefire);
    }

    @Override
    public void afterMojoExecutionSuccess(MojoExecutionEvent event) {}

    @Override
    public void afterExecutionFailure(MojoExecutionEvent event) {}
}
