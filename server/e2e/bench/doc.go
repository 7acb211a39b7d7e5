// Package bench times a whole server from outside. It holds only benchmarks.
package bench
