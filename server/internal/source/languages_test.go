package source_test

import _ "github.com/patchlane/patchlane/server/internal/language/all"
