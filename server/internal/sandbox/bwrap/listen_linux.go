package bwrap

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sys/unix"
)

// A process with several threads cannot enter a user namespace. So a copy of this program is started
// there, with these addresses in listenVariable, and hands its sockets back before its main runs.
const (
	listenVariable = "PATCHLANE_LISTEN_WITHIN"
	handOverFD     = 3
	programFD      = 4
)

func init() {
	addresses := os.Getenv(listenVariable)
	if addresses == "" {
		return
	}
	if err := handOverSockets(strings.Fields(addresses)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// listenWithin returns a socket in an anchor's network for each address, such as "tcp4/:443".
func listenWithin(network *anchor, addresses []string) (sockets []*os.File, err error) {
	// By descriptor, since an upgrade may have replaced the program's file.
	program, err := os.Open("/proc/self/exe")
	if err != nil {
		return nil, err
	}
	defer program.Close()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(pair[0]) //nolint:errcheck // It was only read.
	theirs := os.NewFile(uintptr(pair[1]), "hand-over")
	defer theirs.Close()

	args := network.within([]string{fmt.Sprint("/proc/self/fd/", programFD)})
	helper := exec.Command(args[0], args[1:]...)
	helper.Env, helper.ExtraFiles = []string{listenVariable + "=" + strings.Join(addresses, " ")}, []*os.File{theirs, program}
	if said, err := helper.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s (%w)", bytes.TrimSpace(said), err)
	}
	control := make([]byte, unix.CmsgSpace(4*len(addresses)))
	_, size, _, _, err := unix.Recvmsg(pair[0], make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC|unix.MSG_DONTWAIT)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) != 1 {
		return nil, errors.Join(err, errors.New("no sockets came back"))
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	for _, descriptor := range descriptors {
		sockets = append(sockets, os.NewFile(uintptr(descriptor), "socket"))
	}
	return sockets, err
}

func handOverSockets(addresses []string) error {
	if err := makeEveryAddressLocal(); err != nil {
		return fmt.Errorf("adding a route: %w", err)
	}
	var descriptors []int
	for _, address := range addresses {
		file, err := listen(address)
		if err != nil {
			return err
		}
		defer file.Close()
		descriptors = append(descriptors, int(file.Fd()))
	}
	return unix.Sendmsg(handOverFD, []byte{0}, unix.UnixRights(descriptors...), nil, 0)
}

func listen(address string) (*os.File, error) {
	network, address, _ := strings.Cut(address, "/")
	if network == "udp4" {
		socket, err := net.ListenPacket(network, address)
		if err != nil {
			return nil, err
		}
		return socket.(*net.UDPConn).File()
	}
	socket, err := net.Listen(network, address)
	if err != nil {
		return nil, err
	}
	return socket.(*net.TCPListener).File()
}

// makeEveryAddressLocal is `ip route add local 0.0.0.0/0 dev lo`.
func makeEveryAddressLocal() error {
	const loopback = 1
	request := struct {
		unix.NlMsghdr
		unix.RtMsg
		unix.RtAttr
		Device uint32
	}{
		unix.NlMsghdr{Type: unix.RTM_NEWROUTE, Flags: unix.NLM_F_REQUEST | unix.NLM_F_CREATE | unix.NLM_F_ACK},
		unix.RtMsg{Family: unix.AF_INET, Table: unix.RT_TABLE_LOCAL, Protocol: unix.RTPROT_BOOT, Scope: unix.RT_SCOPE_HOST, Type: unix.RTN_LOCAL},
		unix.RtAttr{Len: unix.SizeofRtAttr + 4, Type: unix.RTA_OIF},
		loopback,
	}
	request.NlMsghdr.Len = uint32(binary.Size(request))
	descriptor, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	kernel := os.NewFile(uintptr(descriptor), "netlink")
	defer kernel.Close()
	if err := binary.Write(kernel, binary.NativeEndian, request); err != nil {
		return err
	}
	var answer struct {
		unix.NlMsghdr
		Error int32
	}
	if err := binary.Read(kernel, binary.NativeEndian, &answer); err != nil || answer.Error == 0 {
		return err
	}
	return unix.Errno(-answer.Error)
}
