package bwrap

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"
)

// gateway gives a private network a way out that does not lead to the host's loopback. Inside, every
// IPv4 address is local. This process listens there, and connects from outside to whichever address
// a connection was meant for, so that no program has to know of a proxy.
type gateway struct {
	network     *anchor
	nameServers []netip.Addr
	stop        context.CancelFunc
}

// openGateway passes on DNS, and TCP to the given ports.
func (b *box) openGateway(ports []string) (*gateway, error) {
	network, err := b.provider.host.startAnchor(b.overlay, true, "true")
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	g := &gateway{network: network, nameServers: nameServers(), stop: stop}
	var addresses []string
	for _, port := range slices.DeleteFunc(ports, func(port string) bool { return port == "53" }) {
		addresses = append(addresses, "tcp4/:"+port)
	}
	for _, server := range g.nameServers {
		addresses = append(addresses, "tcp4/"+server.String()+":53", "udp4/"+server.String()+":53")
	}
	sockets, err := listenWithin(network, addresses)
	defer closeAll(sockets)
	for i := 0; err == nil && i < len(sockets); i++ {
		err = g.serve(ctx, addresses[i], sockets[i])
	}
	if err != nil {
		g.close()
		return nil, fmt.Errorf("opening the sandbox's network: %w", err)
	}
	return g, nil
}

func (g *gateway) close() {
	g.stop()
	g.network.close()
}

func nameServers() (servers []netip.Addr) {
	settings, _ := os.ReadFile("/etc/resolv.conf")
	for line := range strings.Lines(string(settings)) {
		rest, named := strings.CutPrefix(line, "nameserver")
		words := append(strings.Fields(rest), "")
		if server, err := netip.ParseAddr(words[0]); named && err == nil && server.Is4() && !slices.Contains(servers, server) {
			servers = append(servers, server)
		}
	}
	return servers
}

// allows keeps out this machine and its link, where a cloud serves the machine's own credentials.
func (g *gateway) allows(to netip.AddrPort) bool {
	return to.Addr().IsGlobalUnicast() || to.Port() == 53 && slices.Contains(g.nameServers, to.Addr())
}

func (g *gateway) serve(ctx context.Context, address string, socket *os.File) error {
	if strings.HasPrefix(address, "udp") {
		queries, err := net.FilePacketConn(socket)
		if err != nil {
			return err
		}
		context.AfterFunc(ctx, func() { _ = queries.Close() })
		go relayQueries(queries)
		return nil
	}
	listener, err := net.FileListener(socket)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for {
			inside, err := listener.Accept()
			if err != nil {
				return
			}
			go g.relay(ctx, inside.(*net.TCPConn))
		}
	}()
	return nil
}

func (g *gateway) relay(ctx context.Context, inside *net.TCPConn) {
	defer inside.Close()
	to := inside.LocalAddr().(*net.TCPAddr).AddrPort()
	if !g.allows(to) {
		return
	}
	outside, err := new(net.Dialer).DialTCP(ctx, "tcp4", netip.AddrPort{}, to)
	if err != nil {
		return
	}
	defer outside.Close()
	defer context.AfterFunc(ctx, func() { _ = outside.Close() })()
	go func() {
		_, _ = io.Copy(outside, inside)
		_ = outside.CloseWrite()
	}()
	_, _ = io.Copy(inside, outside)
}

// relayQueries asks the name server whose address queries is bound to, a bounded number at a time.
func relayQueries(queries net.PacketConn) {
	const maxMessage, maxOpen, patience = 4096, 64, 5 * time.Second
	open := make(chan struct{}, maxOpen)
	for buffer := make([]byte, maxMessage); ; {
		size, asker, err := queries.ReadFrom(buffer)
		if err != nil {
			return
		}
		query := bytes.Clone(buffer[:size])
		open <- struct{}{}
		go func() {
			defer func() { <-open }()
			server, err := net.Dial("udp4", queries.LocalAddr().String())
			if err != nil {
				return
			}
			defer server.Close()
			_ = server.SetDeadline(time.Now().Add(patience))
			_, _ = server.Write(query) // If this fails, so does the answer.
			answer := make([]byte, maxMessage)
			if size, err := server.Read(answer); err == nil {
				_, _ = queries.WriteTo(answer[:size], asker)
			}
		}()
	}
}
