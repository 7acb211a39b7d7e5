package bwrap

import (
	"encoding/binary"
	"runtime"

	"golang.org/x/sys/unix"
)

// seccompFilter closes the doors that namespaces leave open: the user's keyrings, sockets to a
// virtual machine's host, and new user namespaces, where a command could mount what no limit counts.
// It returns nil on a processor whose system calls it does not know.
func seccompFilter() []byte {
	arch, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "riscv64": unix.AUDIT_ARCH_RISCV64}[runtime.GOARCH]
	if !known {
		return nil
	}
	// Offsets in struct seccomp_data, on a little-endian machine.
	const number, architecture, firstArgument = 0, 4, 16
	const x32 = 0x40000000
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	jump := func(test uint16, value uint32, ifTrue, ifFalse uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: ifTrue, Jf: ifFalse}
	}
	fail := func(errno unix.Errno) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}
	}
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}

	program := []unix.SockFilter{
		load(architecture), jump(unix.BPF_JEQ, arch, 1, 0), fail(unix.ENOSYS),
		load(number), jump(unix.BPF_JGE, x32, 0, 1), fail(unix.ENOSYS),
	}
	// A filter cannot read the arguments of clone3 or io_uring. ENOSYS makes callers use the older calls.
	for _, call := range []uint32{
		unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP, unix.SYS_ADD_KEY, unix.SYS_KEYCTL, unix.SYS_REQUEST_KEY,
		unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG,
	} {
		program = append(program, jump(unix.BPF_JEQ, call, 0, 1), fail(unix.ENOSYS))
	}
	for _, call := range []uint32{unix.SYS_CLONE, unix.SYS_UNSHARE} {
		program = append(program, jump(unix.BPF_JEQ, call, 0, 4), load(firstArgument), jump(unix.BPF_JSET, unix.CLONE_NEWUSER, 0, 1), fail(unix.EPERM), allow)
	}
	program = append(program, jump(unix.BPF_JEQ, unix.SYS_SOCKET, 0, 3), load(firstArgument), jump(unix.BPF_JEQ, unix.AF_VSOCK, 0, 1), fail(unix.EAFNOSUPPORT), allow)
	encoded, _ := binary.Append(nil, binary.NativeEndian, program) // Fixed-size values always encode.
	return encoded
}
