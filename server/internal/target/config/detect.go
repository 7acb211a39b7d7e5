package config

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/tree"
)

// Fit is how well a project fits a language. Later ones are better.
type Fit int

// The fits.
const (
	Unfit Fit = iota
	// Possible is for want of anything better, and Hinted rests on some script or build file.
	Possible
	Hinted
	// Untested has a manifest and no tests, and Stray has tests and no manifest.
	Untested
	Stray
	// Declared has a manifest, and its tests were not looked for.
	Declared
	// Tested has a manifest and tests.
	Tested
)

// Guess is what one language makes of a project. The best fit wins, then the most tests, then the
// language that was registered first.
type Guess struct {
	Fit   Fit
	Tests int
	// Runner is empty if the project needs a patchlane.yaml. Advice may then name a quicker way to one.
	Runner, Advice string
	// Starter holds the settings that `patchlane init` writes. Without any, the next best guess gives them.
	Starter string
}

func bestGuess(base *tree.Tree) Guess {
	var guesses []Guess
	for _, language := range languages {
		guesses = append(guesses, language.Recognise(base))
	}
	slices.SortStableFunc(guesses, func(a, b Guess) int { return cmp.Or(cmp.Compare(b.Fit, a.Fit), cmp.Compare(b.Tests, a.Tests)) })
	var best Guess
	for i, guess := range guesses {
		if i == 0 {
			best = guess
		}
		best.Starter = cmp.Or(best.Starter, guess.Starter)
	}
	return best
}

// CountFiles counts the project's own files, and not its dependencies' or data, for which holds is true.
func CountFiles(base *tree.Tree, holds func(name string, data []byte) bool) (count int) {
	for _, name := range base.Paths() {
		if base.Size(name) >= tree.LargeBytes {
			continue
		}
		if file, _ := base.File(name); holds(name, file.Data) && isOwn(name) {
			count++
		}
	}
	return count
}

func isOwn(name string) bool {
	return !HasFolder(name, "vendor") && !anyLanguage(func(c *Conventions) bool {
		return HasFolder(name, c.InstalledFolder) || c.DataFolders.MatchAny(path.Dir(name))
	})
}

func detect(base *tree.Tree) (string, error) {
	guess := bestGuess(base)
	if guess.Runner != "" {
		return guess.Runner, nil
	}
	advice := "run `patchlane init` there to write a " + FileName
	projects := slices.DeleteFunc(base.Paths(), func(name string) bool {
		return !anyLanguage(func(c *Conventions) bool { return c.Manifests.Match(strings.ToLower(path.Base(name))) }) || !isOwn(name)
	})
	if len(projects) > 0 && !slices.ContainsFunc(projects, func(name string) bool { return path.Dir(name) == "." }) {
		advice = fmt.Sprintf("name the project's own folder, such as %s, or %s", path.Dir(projects[0]), advice)
	} else if guess.Advice != "" {
		advice = guess.Advice
	}
	return "", fmt.Errorf("%w: its top folder has no project that a built-in runner knows; %s", ErrUnrecognised, advice)
}

// either joins words as "a, b or c".
func either(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

const starterHead = "# How Patchlane builds and tests this project. Its manual lists every setting, in docs/targets.md.\n"

const starterTail = `
# Tests that no engineer sees. The folder's files are laid over the project to judge a patch.
# held_out: .held-out

# Tests, their data, and build and CI files are already out of a patch's reach. To add more:
# protected: [migrations/**]
`

// Starter returns a short, commented patchlane.yaml for a tree.
func Starter(base *tree.Tree) string { return starterHead + bestGuess(base).Starter + starterTail }
