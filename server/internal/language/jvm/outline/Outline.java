import com.sun.source.tree.ClassTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.IdentifierTree;
import com.sun.source.tree.ImportTree;
import com.sun.source.tree.MemberReferenceTree;
import com.sun.source.tree.MemberSelectTree;
import com.sun.source.tree.MethodInvocationTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.ModifiersTree;
import com.sun.source.tree.NewClassTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.VariableTree;
import com.sun.source.util.JavacTask;
import com.sun.source.util.SourcePositions;
import com.sun.source.util.TreeScanner;
import com.sun.source.util.Trees;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticListener;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

/**
 * Parses a source file from each line of standard input, in base 64, and prints a line of JSON for each: its
 * members or, with any argument, its constructs.
 */
public final class Outline {
    private final CompilationUnitTree unit;
    private final SourcePositions positions;

    private Outline(CompilationUnitTree unit, SourcePositions positions) {
        this.unit = unit;
        this.positions = positions;
    }

    public static void main(String[] arguments) throws Exception {
        List<JavaFileObject> files = new ArrayList<>();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.US_ASCII));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            byte[] bytes = Base64.getDecoder().decode(line);
            String source = arguments.length > 0 ? new String(bytes, StandardCharsets.UTF_8).replaceFirst("^\ufeff", "") : byteForByte(bytes);
            files.add(new SimpleJavaFileObject(URI.create("file:///F" + files.size() + ".java"), JavaFileObject.Kind.SOURCE) {
                @Override
                public CharSequence getCharContent(boolean ignoreErrors) {
                    return source;
                }
            });
        }
        Set<URI> unparsed = new TreeSet<>();
        DiagnosticListener<JavaFileObject> listener = problem -> {
            if (problem.getKind() == Diagnostic.Kind.ERROR && problem.getSource() != null) {
                unparsed.add(problem.getSource().toUri());
            }
        };
        JavacTask task = (JavacTask) ToolProvider.getSystemJavaCompiler().getTask(null, null, listener, null, null, files);
        for (CompilationUnitTree unit : task.parse()) {
            SourcePositions positions = Trees.instance(task).getSourcePositions();
            List<Tree> members = new ArrayList<>(unit.getImports());
            members.addAll(unit.getTypeDecls());
            if (arguments.length == 0) {
                System.out.println(new Outline(unit, positions).describe(members, ""));
            } else {
                System.out.println(unparsed.contains(unit.getSourceFile().toUri()) ? null : Constructs.of(unit, positions));
            }
        }
    }

    /** One character for each byte keeps positions in bytes. */
    private static String byteForByte(byte[] source) {
        return new String(source, StandardCharsets.ISO_8859_1)
            .replaceFirst("^\u00ef\u00bb\u00bf", "   ").replaceAll("'[^\\x00-\\x7f]{2}'", "'x' ").replaceAll("'[^\\x00-\\x7f]{3}'", "'x'  ").replaceAll("[^\\x00-\\x7f]", "x");
    }

    private List<String> describe(List<? extends Tree> members, String owner) {
        List<String> described = new ArrayList<>();
        for (Tree member : members) {
            if (member instanceof ImportTree) {
                MemberSelectTree imported = (MemberSelectTree) ((ImportTree) member).getQualifiedIdentifier();
                described.add(json(member, "import", imported.getIdentifier(), imported, null, ""));
            } else if (member instanceof ClassTree) {
                ClassTree type = (ClassTree) member;
                String inside = describe(type.getMembers(), type.getSimpleName().toString()).toString();
                described.add(json(member, "type", type.getSimpleName(), "", type.getModifiers(), ",\"members\":" + inside));
            } else if (member instanceof MethodTree) {
                MethodTree method = (MethodTree) member;
                StringBuilder types = new StringBuilder();
                method.getParameters().forEach(parameter -> types.append(parameter.getType()).append(','));
                String name = method.getReturnType() == null ? owner : method.getName().toString();
                boolean variadic = method.getParameters().toString().contains("...");
                described.add(json(member, "method", name + "/" + (variadic ? "variadic" : method.getParameters().size()), types, method.getModifiers(), ""));
            } else if (member instanceof VariableTree) {
                VariableTree field = (VariableTree) member;
                // The parser gives an enum's constant a type that is not in the source.
                boolean isConstant = positions.getEndPosition(unit, field.getType()) < 0;
                described.add(json(member, isConstant ? "constant" : "field", field.getName(), "", field.getModifiers(), ""));
            }
        }
        return described;
    }

    private String json(Tree member, String kind, CharSequence name, Object detail, ModifiersTree modifiers, String more) {
        return "{\"kind\":" + quote(kind) + ",\"name\":" + quote(name) + ",\"detail\":" + quote(detail) + ",\"modifiers\":" + quote(modifiers)
            + ",\"start\":" + positions.getStartPosition(unit, member) + ",\"end\":" + positions.getEndPosition(unit, member)
            + ",\"uses\":" + uses(member) + more + "}";
    }

    static String quote(Object text) {
        StringBuilder quoted = new StringBuilder("\"");
        for (char c : String.valueOf(text).toCharArray()) {
            quoted.append(c < ' ' || c > '~' || c == '"' || c == '\\' ? String.format("\\u%04x", (int) c) : String.valueOf(c));
        }
        return quoted.append('"').toString();
    }

    /** A call counts as its name with the number of its arguments, "add/2", and as "add/variadic". */
    private static Set<String> uses(Tree member) {
        Set<String> names = new TreeSet<>();
        new TreeScanner<Void, Void>() {
            private Tree called;

            @Override
            public Void scan(Tree node, Void unused) {
                if (node instanceof IdentifierTree || node instanceof MemberSelectTree) {
                    names.add(quote(lastName(node) + (node == called ? "/variadic" : "")));
                } else if (node instanceof MethodInvocationTree) {
                    MethodInvocationTree call = (MethodInvocationTree) node;
                    called = call.getMethodSelect();
                    names.add(quote(lastName(call.getMethodSelect()) + "/" + call.getArguments().size()));
                } else if (node instanceof NewClassTree) {
                    NewClassTree call = (NewClassTree) node;
                    names.add(quote(lastName(call.getIdentifier()) + "/variadic"));
                    names.add(quote(lastName(call.getIdentifier()) + "/" + call.getArguments().size()));
                } else if (node instanceof MemberReferenceTree) {
                    names.add(quote(((MemberReferenceTree) node).getName() + "/any"));
                }
                return super.scan(node, unused);
            }
        }.scan(member, null);
        return names;
    }

    private static String lastName(Tree name) {
        if (name instanceof MemberSelectTree) {
            return ((MemberSelectTree) name).getIdentifier().toString();
        }
        return name.toString().replaceAll("<.*", "").replaceAll(".*\\.", "");
    }
}
