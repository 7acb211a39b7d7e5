//go:build long

package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/search/program"
	"github.com/patchlane/patchlane/server/internal/engineer/search/trial"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/targettest"
	"github.com/patchlane/patchlane/server/internal/tree"
	"github.com/patchlane/patchlane/server/internal/verify/examples"
)

// TestSeededBugs damages the modules in SEARCH_MODULES at random places, and reports what the
// search makes of each bug. A repair that differs from the original is printed, to be judged.
func TestSeededBugs(t *testing.T) {
	dirs := filepath.SplitList(os.Getenv("SEARCH_MODULES"))
	if len(dirs) == 0 {
		t.Fatal("set SEARCH_MODULES to a list of Go modules' folders")
	}
	bugs := must(strconv.Atoi(cmp.Or(os.Getenv("SEARCH_BUGS"), "12")))
	counts := map[string]int{}
	for _, dir := range dirs {
		s := newSeeder(t, dir)
		for i := range bugs {
			kind := damages[i%len(damages)]
			t.Run(fmt.Sprintf("%s/%d-%s", filepath.Base(dir), i, kind.name), func(t *testing.T) {
				damaged, test := s.seed(t, kind, i)
				task, started := taskOf(t, damaged, test), time.Now()
				task.Examples = func(ctx context.Context, from, to *tree.Tree) *pb.Verification {
					settings := examples.Settings{Count: examples.DefaultCount}
					found := examples.Find(ctx, examples.Request{Settings: settings, Lab: task.Lab, Before: from, After: to, Tests: []string{test}})
					return &pb.Verification{Examples: found.Examples}
				}
				proposal, err := New(Options{}).Propose(t.Context(), task)
				outcome, detail := "gave up", fmt.Sprint(err)
				if _, gaveUp := errors.AsType[*engineer.GaveUp](err); err != nil && !gaveUp {
					t.Fatal(err)
				} else if err == nil {
					outcome, detail = "same as the original", diffOf(t, s.lab.Base, proposal.Tree)
					if detail != "" {
						outcome = "differs"
					}
				}
				counts[outcome]++
				t.Logf("%s, in %.1f s\nbug:\n%sresult:\n%s\n%s", outcome, time.Since(started).Seconds(),
					diffOf(t, s.lab.Base, damaged), detail, strings.Join(task.Log.(*timeline).kept, ""))
			})
		}
	}
	t.Log(counts)
}

// damage changes a syntax tree blindly, knowing nothing of the repair patterns. It returns the
// splices that it could make at a node; peers are the nodes of the node's file or function.
type damage struct {
	name  string
	local bool
	at    func(file *program.File, node, peer ast.Node) []program.Splice
}

var damages = []damage{
	{"operator", false, func(file *program.File, node, peer ast.Node) []program.Splice {
		at, old := operatorOf(node)
		if _, other := operatorOf(peer); old != other && old != token.ILLEGAL && other != token.ILLEGAL {
			return []program.Splice{{File: file, From: file.Offset(at), To: file.Offset(at) + len(old.String()), Text: other.String()}}
		}
		return nil
	}},
	{"name", true, func(file *program.File, node, peer ast.Node) []program.Splice {
		return replaceIf(both[*ast.Ident](node, peer), file, node, peer)
	}},
	{"literal", false, func(file *program.File, node, peer ast.Node) []program.Splice {
		return replaceIf(both[*ast.BasicLit](node, peer), file, node, peer)
	}},
	{"statement lost", true, func(file *program.File, node, peer ast.Node) []program.Splice {
		if isStatement(file, node) {
			return []program.Splice{file.Replace(node, "")}
		}
		return nil
	}},
	{"part of an expression lost", true, func(file *program.File, node, peer ast.Node) []program.Splice {
		return replaceIf(both[ast.Expr](node, peer) && node.Pos() <= peer.Pos() && peer.End() <= node.End(), file, node, peer)
	}},
	{"neighbours swapped", true, func(file *program.File, node, peer ast.Node) []program.Splice {
		if node.End() > peer.Pos() {
			return nil
		}
		between := strings.TrimSpace(file.Source[file.Offset(node.End()):file.Offset(peer.Pos())])
		neighbours := between == "" && isStatement(file, node) && isStatement(file, peer) || between == "," && both[ast.Expr](node, peer)
		return append(replaceIf(neighbours, file, node, peer), replaceIf(neighbours, file, peer, node)...)
	}},
}

func both[T ast.Node](a, b ast.Node) bool {
	_, first := a.(T)
	_, second := b.(T)
	return first && second
}

func isStatement(file *program.File, node ast.Node) bool {
	return slices.ContainsFunc(file.Sites, func(site *program.Site) bool { return site.Node == node })
}

func replaceIf(ok bool, file *program.File, node, peer ast.Node) []program.Splice {
	if !ok || file.Text(node) == file.Text(peer) {
		return nil
	}
	return []program.Splice{file.Replace(node, file.Text(peer))}
}

func operatorOf(node ast.Node) (token.Pos, token.Token) {
	switch node := node.(type) {
	case *ast.BinaryExpr:
		return node.OpPos, node.Op
	case *ast.AssignStmt:
		return node.TokPos, node.Tok
	case *ast.IncDecStmt:
		return node.TokPos, node.Tok
	}
	return token.NoPos, token.ILLEGAL
}

type seeder struct {
	lab       *target.Lab
	program   *program.Program
	workspace *target.Workspace
	passing   []string
}

func newSeeder(t *testing.T, dir string) *seeder {
	lab := targettest.LabOf(t, must(tree.FromDir(dir)))
	rig := must(trial.Open(t.Context(), lab, "."))
	defer rig.Close()
	s := &seeder{lab: lab, workspace: must(lab.Open(t.Context(), "seeder", lab.Base))}
	t.Cleanup(func() { s.workspace.Close() })
	s.program = program.Parse(must(rig.List(t.Context())),
		func(name string) []byte { file, _ := lab.Base.File(name); return file.Data },
		func(name string) bool { return lab.Config.Class(name) == config.Source })
	packages := map[*program.Package]bool{}
	for _, pkg := range s.program.Packages {
		packages[pkg] = true
		if pkg.HasTests() {
			_ = rig.Build(t.Context(), pkg) // Only what it links is needed, for the types.
		}
	}
	if err := s.program.TypeCheck(packages, must(rig.Exports(t.Context(), s.program.Foreign(packages)))); err != nil {
		t.Fatal(err)
	}
	s.passing = must(s.workspace.RunTests(t.Context(), nil)).IDs(language.Passed)
	return s
}

// draw returns a damage of the kind that type-checks.
func (s *seeder) draw(kind damage, random *rand.Rand) *program.Edit {
	for {
		site := s.program.Sites[random.IntN(len(s.program.Sites))]
		if site.Block == nil || site.Node == nil {
			continue
		}
		var own []ast.Node
		site.Walk(func(node, _ ast.Node) { own = append(own, node) })
		node, around := own[random.IntN(len(own))], ast.Node(site.File.Syntax)
		if kind.local {
			around = site.Block.Func.Decl
		}
		var edits []*program.Edit
		for peer := range ast.Preorder(around) {
			if splices := kind.at(site.File, node, peer); splices != nil {
				edits = append(edits, &program.Edit{Site: site, Splices: splices})
			}
		}
		if len(edits) > 0 {
			if edit := edits[random.IntN(len(edits))]; s.program.Check(edit) {
				return edit
			}
		}
	}
}

// seed draws until a test that passed fails, and returns one such test as the reproducer.
func (s *seeder) seed(t *testing.T, kind damage, index int) (*tree.Tree, string) {
	random := rand.New(rand.NewPCG(uint64(index), uint64(len(s.program.Sites))))
	for range 100 {
		damaged := must(applied(s.lab.Base, s.draw(kind, random)))
		if err := s.workspace.Sync(t.Context(), damaged); err != nil {
			t.Fatal(err)
		}
		suite := must(s.workspace.Build(t.Context(), language.Plan{Files: damaged}))
		report := must(suite.Run(t.Context(), language.Selection{Timeout: 20 * time.Second}))
		failed := slices.DeleteFunc(report.IDs(language.Failed), func(id string) bool {
			return strings.Contains(id[strings.IndexByte(id, ':'):], "/") || !slices.Contains(s.passing, id)
		})
		if len(failed) > 0 && report.Exceeded() == "" {
			return damaged, failed[random.IntN(len(failed))]
		}
	}
	t.Fatal("no damage of this kind fails a test")
	return nil, ""
}
