// Package patchlane carries the demo bank and its cases into the binary.
package patchlane

import "embed"

// Demo holds bank-service/ and cases/. Only package scenario reads it.
//
//go:embed bank-service all:cases
var Demo embed.FS
