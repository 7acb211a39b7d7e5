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
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

/** Parses a source file from each line of standard input, in base 64, and prints a line of JSON for each. */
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
            // One character for each byte keeps positions in bytes.
            String source = new String(Base64.getDecoder().decode(line), StandardCharsets.ISO_8859_1)
                .replaceFirst("^\u00ef\u00bb\u00bf", "   ").replaceAll("'[^\\x00-\\x7f]{2}'", "'x' ").replaceAll("'[^\\x00-\\x7f]{3}'", "'x'  ").replaceAll("[^\\x00-\\x7f]", "x");
            files.add(new SimpleJavaFileObject(URI.create("file:///F" + files.size() + ".java"), JavaFileObject.Kind.SOURCE) {
                @Override
                public CharSequence getCharContent(boolean ignoreErrors) {
                    return source;
                }
            });
        }
        JavacTask task = (JavacTask) ToolProvider.getSystemJavaCompiler().getTask(null, null, problem -> {}, null, null, files);
        for (CompilationUnitTree unit : task.parse()) {
            List<Tree> members = new ArrayList<>(unit.getImports());
            members.addAll(unit.getTypeDecls());
            System.out.println(new Outline(unit, Trees.instance(task).getSourcePositions()).describe(members, ""));
        }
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

    private static String quote(Object text) {
        return "\"" + String.valueOf(text).replaceAll("[^ !#-\\[\\]-~]", " ") + "\"";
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
