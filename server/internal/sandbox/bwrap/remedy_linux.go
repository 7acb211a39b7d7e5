package bwrap

import (
	"fmt"
	"io/fs"
	"strings"
)

const (
	installRemedy = "Install it: `sudo apt-get install bubblewrap`, `sudo dnf install bubblewrap` or `sudo pacman -S bubblewrap`."
	otherBackEnd  = "Or run sandboxes on Docker or Podman: set PATCHLANE_SANDBOX=container."

	appArmorRemedy = `AppArmor keeps user namespaces from programs without a profile (the default since Ubuntu 24.04). Give bubblewrap one:
  printf 'abi <abi/4.0>,\nprofile bwrap %s flags=(unconfined) {\n  userns,\n}\n' | sudo tee /etc/apparmor.d/bwrap
  sudo apparmor_parser -r /etc/apparmor.d/bwrap`

	// Root's commands give up their user with setpriv, which needs a capability for that.
	restrictedRemedy = `AppArmor's bwrap-userns-restrict profile (the default since Ubuntu 25.04) denies bubblewrap's children every capability,
and Patchlane needs one to leave root behind. Run Patchlane as an ordinary user, for whom that profile is made.`

	containerRemedy = `Patchlane is inside a container that forbids namespaces. Start the container with
  --init --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined
(with Podman, --security-opt unmask=ALL in place of the last).`
)

// remedy says how to let bubblewrap start on the machine whose root folder is given.
func remedy(root fs.FS, program string) string {
	is := func(path, want string) bool {
		content, err := fs.ReadFile(root, path)
		return err == nil && (want == "" || strings.TrimSpace(string(content)) == want)
	}
	var advice []string
	if is(".dockerenv", "") || is("run/.containerenv", "") || is("run/secrets/kubernetes.io/serviceaccount/namespace", "") {
		advice = append(advice, containerRemedy)
	}
	// Only root can read this list.
	if profiles, _ := fs.ReadFile(root, "sys/kernel/security/apparmor/profiles"); strings.Contains(string(profiles), "unpriv_bwrap (enforce)") {
		advice = append(advice, restrictedRemedy)
	} else if is("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1") {
		advice = append(advice, fmt.Sprintf(appArmorRemedy, program))
	}
	if is("proc/sys/kernel/unprivileged_userns_clone", "0") {
		advice = append(advice, "User namespaces are off. Turn them on: `sudo sysctl kernel.unprivileged_userns_clone=1`.")
	}
	if is("proc/sys/user/max_user_namespaces", "0") {
		advice = append(advice, "User namespaces are off. Turn them on: `sudo sysctl user.max_user_namespaces=15000`.")
	}
	if advice == nil {
		advice = []string{"Patchlane needs bubblewrap 0.6 or later, Linux 5.3 or later, and user namespaces."}
	}
	return strings.Join(append(advice, otherBackEnd), "\n")
}
