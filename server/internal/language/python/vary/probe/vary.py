"""Outlines a tree's tests, or runs trials of them. See package example for what goes in and out.

The first argument says which, and the second names the folder that holds subject.json.
"""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

from patchlane_pytest import session
from patchlane_vary import calls, loader
from patchlane_vary.changed import Change
from patchlane_vary.outline import Outliner
from patchlane_vary.project import PROJECT
from patchlane_vary.trials import Trials


def main() -> int:
    mode, folder = sys.argv[1], Path(sys.argv[2])
    subject = json.loads((folder / "subject.json").read_text())
    settings = json.loads(os.environ.pop("PATCHLANE_SESSION"))
    settings["args"] = [*(settings["args"] or []), "--assert=plain", "--capture=no", "-p", "no:faulthandler"]
    PROJECT.open(subject["support"], folder)
    calls.install()
    loader.install()
    if mode == "outline":
        return session.run(settings, [Outliner(Change(subject), subject["reproducer"] or [])])
    return session.run(settings, [Trials(fresh=mode == "fresh")])


if __name__ == "__main__":
    sys.exit(main())
