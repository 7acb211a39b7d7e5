package patchlane;

import java.io.ByteArrayOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedList;
import java.util.Map;
import java.util.Set;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.support.descriptor.ClassSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;

/** Prints each event on a line that starts with a secret, so that no test's output can pass for one. */
final class Reporter implements TestExecutionListener {
    private static final int MAX_TEXT = 8 << 10;

    private final String secret;
    private final PrintStream events = new PrintStream(new FileOutputStream(FileDescriptor.out), true);
    private final PrintStream errors = System.err;
    private final Map<String, Long> started = new HashMap<>();
    private final Set<String> ended = new HashSet<>();
    private final ByteArrayOutputStream printed = new ByteArrayOutputStream() {
        @Override
        public synchronized void write(int value) {
            write(new byte[] {(byte) value}, 0, 1);
        }

        @Override
        public synchronized void write(byte[] bytes, int offset, int length) {
            super.write(bytes, offset, Math.min(length, MAX_TEXT - size()));
        }
    };
    private TestPlan plan;

    Reporter(String secret) {
        this.secret = secret;
    }

    void fault(String why) {
        emit("fault", "", "", "0", why, "");
    }

    void end() {
        emit("end", "", "", "0", "", "");
    }

    @Override
    public void testPlanExecutionStarted(TestPlan testPlan) {
        plan = testPlan;
        System.setOut(new PrintStream(printed, true));
        System.setErr(System.out);
    }

    @Override
    public void testPlanExecutionFinished(TestPlan testPlan) {
        System.setErr(errors);
    }

    @Override
    public synchronized void executionStarted(TestIdentifier test) {
        if (test.isTest()) {
            printed.reset();
            report("started", test, "", "");
            started.put(test.getUniqueId(), System.nanoTime());
        }
    }

    @Override
    public synchronized void executionSkipped(TestIdentifier test, String reason) {
        reportWithin("skipped", test, "", String.valueOf(reason));
    }

    @Override
    public synchronized void executionFinished(TestIdentifier test, TestExecutionResult result) {
        Throwable thrown = result.getThrowable().orElse(null);
        switch (result.getStatus()) {
            case SUCCESSFUL:
                if (test.isTest()) {
                    report("passed", test, "", "");
                }
                break;
            case ABORTED:
                reportWithin("skipped", test, "", String.valueOf(thrown));
                break;
            default:
                StringWriter trace = new StringWriter();
                if (thrown != null) {
                    thrown.printStackTrace(new PrintWriter(trace));
                }
                String own = trace.toString().replaceAll("(?m)^\\s*at (org\\.junit\\.|patchlane\\.|java\\.base/(java\\.util\\.|.*\\.reflect\\.)).*\\R", "");
                reportWithin(test.isTest() ? "failed" : "errored", test, String.valueOf(thrown), own + printed);
        }
    }

    /** What happens to a class happens to its tests, though a skip comes too late for those that have run. */
    private void reportWithin(String status, TestIdentifier test, String failure, String output) {
        Set<TestIdentifier> children = test.isTest() ? Collections.emptySet() : plan.getChildren(test);
        if (children.isEmpty() && !(status.equals("skipped") && ended.contains(test.getUniqueId()))) {
            report(status, test, failure, output);
        }
        for (TestIdentifier child : children) {
            reportWithin(status, child, failure, output);
        }
    }

    private void report(String status, TestIdentifier test, String failure, String output) {
        if (!status.equals("started")) {
            ended.add(test.getUniqueId());
        }
        long now = System.nanoTime();
        emit(status, test.getUniqueId(), name(test), Long.toString(now - started.getOrDefault(test.getUniqueId(), now)), failure, output);
    }

    /** Gives "shop.CartTest#adds", "shop.CartTest#WhenEmpty.adds" or "shop.CartTest#adds(int) > #2". */
    private String name(TestIdentifier test) {
        LinkedList<TestIdentifier> path = new LinkedList<>();
        for (TestIdentifier at = test; at != null; at = plan.getParent(at).orElse(null)) {
            path.addFirst(at);
        }
        String root = "";
        String title = "";
        String cases = "";
        for (TestIdentifier step : path) {
            TestSource source = step.getSource().orElse(null);
            String id = step.getUniqueId();
            if (id.matches("(?s).*:#\\d+]")) {
                cases += " > " + id.substring(id.lastIndexOf('#'), id.length() - 1);
            } else if (source instanceof ClassSource && root.isEmpty()) {
                root = ((ClassSource) source).getClassName();
            } else if (source instanceof MethodSource) {
                MethodSource method = (MethodSource) source;
                String owner = method.getClassName().equals(root) ? "" : method.getClassName().replace(root + "$", "") + ".";
                title = owner + step.getLegacyReportingName().replaceAll("\\(\\)$", "");
            } else if (step.isTest()) {
                title = step.getLegacyReportingName();
            }
        }
        // An object's address is another in each run.
        return root + "#" + title.replaceAll("@[0-9a-f]{5,8}\\b", "") + cases;
    }

    private synchronized void emit(String... fields) {
        StringBuilder line = new StringBuilder("\n" + secret);
        for (String field : fields) {
            byte[] clipped = field.substring(0, Math.min(field.length(), MAX_TEXT)).getBytes(StandardCharsets.UTF_8);
            line.append(',').append(Base64.getEncoder().encodeToString(clipped));
        }
        events.print(line.append('\n'));
    }
}
