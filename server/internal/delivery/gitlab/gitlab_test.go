package gitlab

import (
	"testing"

	"github.com/patchlane/patchlane/server/internal/delivery/forge/forgetest"
)

func TestConformance(t *testing.T) { forgetest.Run(t, New, forgetest.GitLab) }
