import com.sun.source.tree.BinaryTree;
import com.sun.source.tree.BlockTree;
import com.sun.source.tree.CatchTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.IdentifierTree;
import com.sun.source.tree.ImportTree;
import com.sun.source.tree.LiteralTree;
import com.sun.source.tree.MemberReferenceTree;
import com.sun.source.tree.MemberSelectTree;
import com.sun.source.tree.MethodInvocationTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.NewClassTree;
import com.sun.source.tree.ParenthesizedTree;
import com.sun.source.tree.Tree;
import com.sun.source.util.SourcePositions;
import com.sun.source.util.TreeScanner;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Lists a file's names, values and other constructs, each in one spelling however the source has it. */
final class Constructs extends TreeScanner<Void, Void> {
    private final CompilationUnitTree unit;
    private final SourcePositions positions;
    private final List<String> found = new ArrayList<>();
    /** The types that a file imports static members of, by the member's name or "*". */
    private final Map<String, List<String>> owners = new HashMap<>();

    private Constructs(CompilationUnitTree unit, SourcePositions positions) {
        this.unit = unit;
        this.positions = positions;
    }

    static List<String> of(CompilationUnitTree unit, SourcePositions positions) {
        Constructs constructs = new Constructs(unit, positions);
        constructs.scan(unit, null);
        return constructs.found;
    }

    private void add(Tree node, String kind, Object what) {
        long line = unit.getLineMap().getLineNumber(Math.max(0, positions.getStartPosition(unit, node)));
        found.add("{\"kind\":\"" + kind + "\",\"line\":" + line + ",\"what\":" + Outline.quote(what) + "}");
    }

    @Override
    public Void visitImport(ImportTree node, Void unused) {
        MemberSelectTree imported = (MemberSelectTree) node.getQualifiedIdentifier();
        if (node.isStatic()) {
            owners.computeIfAbsent(imported.getIdentifier().toString(), name -> new ArrayList<>()).add(path(imported.getExpression()));
        }
        add(node, "code", "import " + path(imported));
        return null;
    }

    /** Spells an expression such as "Runtime.getRuntime().exec". What is no name is "?". */
    private static String path(Tree node) {
        if (node instanceof MemberSelectTree) {
            return path(((MemberSelectTree) node).getExpression()) + "." + ((MemberSelectTree) node).getIdentifier();
        }
        if (node instanceof MethodInvocationTree) {
            return path(((MethodInvocationTree) node).getMethodSelect()) + "()";
        }
        if (node instanceof ParenthesizedTree) {
            return path(((ParenthesizedTree) node).getExpression());
        }
        return node instanceof IdentifierTree ? node.toString() : "?";
    }

    @Override
    public Void visitIdentifier(IdentifierTree node, Void unused) {
        add(node, "code", node);
        return null;
    }

    @Override
    public Void visitMethodInvocation(MethodInvocationTree node, Void unused) {
        if (node.getMethodSelect() instanceof IdentifierTree) {
            String name = node.getMethodSelect().toString();
            for (String owner : owners.getOrDefault(name, owners.getOrDefault("*", new ArrayList<>()))) {
                add(node, "code", owner + "." + name);
            }
        }
        return super.visitMethodInvocation(node, unused);
    }

    @Override
    public Void visitMemberSelect(MemberSelectTree node, Void unused) {
        add(node, "code", path(node));
        return super.visitMemberSelect(node, unused);
    }

    @Override
    public Void visitMemberReference(MemberReferenceTree node, Void unused) {
        add(node, "code", path(node.getQualifierExpression()) + "." + node.getName());
        return super.visitMemberReference(node, unused);
    }

    @Override
    public Void visitNewClass(NewClassTree node, Void unused) {
        add(node, "code", "new " + path(node.getIdentifier()).replaceAll(".*[.]", ""));
        return super.visitNewClass(node, unused);
    }

    @Override
    public Void visitCatch(CatchTree node, Void unused) {
        for (String type : node.getParameter().getType().toString().split("[|]")) {
            add(node, "code", "catch " + type.trim().replaceAll(".*[.]", ""));
        }
        return super.visitCatch(node, unused);
    }

    @Override
    public Void visitBlock(BlockTree node, Void unused) {
        if (node.isStatic()) {
            add(node, "code", "static {");
        }
        return super.visitBlock(node, unused);
    }

    @Override
    public Void visitMethod(MethodTree node, Void unused) {
        add(node, "code", node.getReturnType() + " " + node.getName() + "(");
        return super.visitMethod(node, unused);
    }

    @Override
    public Void visitLiteral(LiteralTree node, Void unused) {
        if (node.getValue() instanceof String || node.getValue() instanceof Number) {
            add(node, node.getValue() instanceof String ? "string" : "number", node.getValue());
        }
        return null;
    }

    @Override
    public Void visitBinary(BinaryTree node, Void unused) {
        String text = joined(node);
        if (text == null) {
            return super.visitBinary(node, unused);
        }
        add(node, "string", text);
        return null;
    }

    /** The value of a string that is spelled in pieces, or null. */
    private static String joined(Tree node) {
        if (node instanceof ParenthesizedTree) {
            return joined(((ParenthesizedTree) node).getExpression());
        }
        if (node.getKind() != Tree.Kind.PLUS) {
            boolean isText = node.getKind() == Tree.Kind.STRING_LITERAL || node.getKind() == Tree.Kind.CHAR_LITERAL;
            return isText ? ((LiteralTree) node).getValue().toString() : null;
        }
        String right = joined(((BinaryTree) node).getRightOperand());
        String left = right == null ? null : joined(((BinaryTree) node).getLeftOperand());
        return left == null ? null : left + right;
    }
}
