package remote

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/cache"
)

// plainImage serves a sandbox that needs no tool.
const plainImage = "debian:12-slim"

// Image chooses the recipe's own image, else the one that its parents were built on, else the
// configured one, else the official image of the first tool that has one.
func Image(recipe sandbox.Recipe, inherited, configured string) string {
	official := map[string]string{
		"go": "golang:1.26", "python": "python:3.12", "pytest": "python:3.12", "pip": "python:3.12",
		"node": "node:22", "npm": "node:22", "cargo": "rust:1", "mvn": "maven:3", "java": "maven:3", "gcc": "gcc:14",
	}
	image := cmp.Or(recipe.Image, inherited, configured)
	for _, tool := range recipe.Tools {
		image = cmp.Or(image, official[strings.TrimRight(tool, "0123456789.")])
	}
	return cmp.Or(image, plainImage)
}

// Home returns the cache folder for one engine or account, and a random name that tells what was made
// from this folder from whatever else is there. Machines can share a path, and even a host name.
func Home(cacheDir, backend, address string) (dir, owner string, err error) {
	if dir, err = cache.PrivateDir(cacheDir, fmt.Sprintf("%s-%.6x", backend, sha256.Sum256([]byte(address)))); err != nil {
		return "", "", err
	}
	// A link appears whole, and only the first process's does.
	_ = os.Symlink(strings.ToLower(rand.Text()[:12]), dir+"/owner")
	owner, err = os.Readlink(dir + "/owner")
	return dir, owner, err
}
