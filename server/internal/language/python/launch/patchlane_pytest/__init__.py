"""What Patchlane adds to pytest."""
