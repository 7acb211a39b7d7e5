package main

import _ "github.com/patchlane/patchlane/server/internal/language/all"
