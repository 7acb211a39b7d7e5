package remote

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"

	"github.com/patchlane/patchlane/server/internal/sandbox"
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

// Owner tells one cache folder's sandboxes from the rest of an engine's or an account's.
func Owner(dir string) string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(host+"\x00"+dir)))
}
