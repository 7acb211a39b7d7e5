package patchlane;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.platform.engine.DiscoverySelector;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestDescriptor;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TagFilter;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs the tests that standard input asks for, in lines such as "class=shop.CartTest". */
public final class Launch {
    private final Map<String, List<String>> request = new HashMap<>();
    private final List<PostDiscoveryFilter> tagFilters = new ArrayList<>();
    private final Set<String> done = new HashSet<>();

    public static void main(String[] arguments) throws Exception {
        Launch launch = new Launch();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String[] pair = line.split("=", 2);
            launch.values(pair[0]).add(pair[1]);
        }
        try {
            launch.run();
        } catch (Throwable failure) {
            failure.printStackTrace();
            System.exit(1);
        }
        // A test may have left threads running.
        System.exit(0);
    }

    private List<String> values(String key) {
        return request.computeIfAbsent(key, unused -> new ArrayList<>());
    }

    private void run() {
        Reporter reporter = new Reporter(values("secret").remove(0));
        done.addAll(values("done"));
        if (!values("tag").isEmpty()) {
            tagFilters.add(TagFilter.includeTags(values("tag")));
        }
        if (!values("excludedTag").isEmpty()) {
            tagFilters.add(TagFilter.excludeTags(values("excludedTag")));
        }
        List<DiscoverySelector> selectors = new ArrayList<>();
        values("class").addAll(values("canary"));
        for (String name : values("class")) {
            try {
                selectors.add(DiscoverySelectors.selectClass(Class.forName(name, false, ClassLoader.getSystemClassLoader())));
            } catch (ClassNotFoundException | LinkageError failure) {
                reporter.fault(name + " does not load: " + failure);
            }
        }
        PostDiscoveryFilter filter = test -> FilterResult.includedIf(isWanted(test));
        LauncherFactory.create().execute(LauncherDiscoveryRequestBuilder.request().selectors(selectors).filters(filter).build(), reporter);
        reporter.end();
    }

    private boolean isWanted(TestDescriptor test) {
        TestSource source = test.getSource().orElse(null);
        MethodSource method = source instanceof MethodSource ? (MethodSource) source : null;
        if (method != null && values("canary").contains(method.getClassName())) {
            return true;
        }
        if (done.contains(test.getUniqueId().toString()) || tagFilters.stream().anyMatch(tags -> tags.apply(test).excluded())) {
            return false;
        }
        return method == null || values("name").isEmpty() || values("name").stream().anyMatch(name -> mentions(name, method));
    }

    /** Errs on the side of running a test. */
    private static boolean mentions(String name, MethodSource method) {
        String type = method.getClassName();
        if (name.endsWith("#") || name.endsWith(type.substring(type.lastIndexOf('.') + 1).replaceAll("\\$.*", ""))) {
            return true;
        }
        String title = method.getMethodName();
        for (int at = name.indexOf(title); at >= 0; at = name.indexOf(title, at + 1)) {
            int end = at + title.length();
            if (end == name.length() || !Character.isJavaIdentifierPart(name.charAt(end))) {
                return true;
            }
        }
        return false;
    }
}
