package server

// Version is set by `make dist`.
var Version = "devel"
