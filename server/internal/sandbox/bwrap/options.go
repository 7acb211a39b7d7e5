// Package bwrap runs sandboxes on this machine with bubblewrap. A sandbox is a folder; each command
// gets fresh namespaces over it, which end with the command.
package bwrap

// Options configures a Provider.
type Options struct {
	// CacheDir holds snapshots and running sandboxes. Processes of one user may share it.
	CacheDir string
	// CacheBytes bounds the snapshots that are not in use. It defaults to 20 GiB.
	CacheBytes int64
	// Program is the bubblewrap to run. It defaults to the bwrap on PATH.
	Program string
	// Cgroup is a cgroup v2 folder, free of processes, in which this user may make others. By
	// default the process's own is used if systemd has delegated it, and otherwise a watchdog.
	Cgroup string
	// Hide lists host folders that stay out of sight even if they lie within /usr or a tool's folders.
	Hide []string
}
