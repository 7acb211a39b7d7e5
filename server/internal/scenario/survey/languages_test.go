package survey_test

import _ "github.com/patchlane/patchlane/server/internal/language/all"
