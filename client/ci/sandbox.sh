#!/usr/bin/env bash
# Installs bubblewrap, and lets it make user namespaces where AppArmor forbids that, as on Ubuntu 24.04.
set -euo pipefail
"$(dirname "$0")/../../scripts/need-bubblewrap"
bwrap --unshare-all --ro-bind / / true 2>/dev/null && exit 0
if grep -qsx 1 /proc/sys/kernel/apparmor_restrict_unprivileged_userns; then
	printf 'abi <abi/4.0>,\nprofile bwrap %s flags=(unconfined) {\n  userns,\n}\n' "$(command -v bwrap)" | sudo tee /etc/apparmor.d/bwrap >/dev/null
	sudo apparmor_parser --replace /etc/apparmor.d/bwrap
fi
