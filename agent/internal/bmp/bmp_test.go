package bmp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/osrg/gobgp/v3/pkg/packet/bgp"
	"github.com/osrg/gobgp/v3/pkg/packet/bmp"

	"ucentral-agent/internal/gate"
)

// session is an initiation, a Peer Up with FRR 8.4's empty OPENs, a route without a next hop, and a Peer Down.
func session(t testing.TB) []byte {
	peer := *bmp.NewBMPPeerHeader(0, bmp.BMP_PEER_FLAG_IPV6, 0, "fe80::1", 65000, "10.1.0.1", 0)
	bytesOf := func(message *bmp.BMPMessage) []byte {
		wire, err := message.Serialize()
		if err != nil {
			t.Fatal(err)
		}
		return wire
	}
	header, _ := peer.Serialize()
	emptyOpen := append(bytes.Repeat([]byte{0xff}, 16), 0, 19, bgp.BGP_MSG_OPEN)
	up := slices.Concat([]byte{3, 0, 0, 0, 0, bmp.BMP_MSG_PEER_UP_NOTIFICATION}, header, make([]byte, 20), emptyOpen, emptyOpen)
	binary.BigEndian.PutUint32(up[1:], uint32(len(up)))
	if _, err := bmp.ParseBMPMessage(up); err == nil {
		t.Fatal("GoBGP takes the malformed Peer Up, so this tests nothing")
	}
	update := bgp.NewBGPUpdateMessage(nil, []bgp.PathAttributeInterface{bgp.NewPathAttributeOrigin(0)}, []*bgp.IPAddrPrefix{bgp.NewIPAddrPrefix(25, "10.10.1.0")})
	return slices.Concat(bytesOf(bmp.NewBMPInitiation(nil)), up, bytesOf(bmp.NewBMPRouteMonitoring(peer, update)),
		bytesOf(bmp.NewBMPPeerDownNotification(peer, bmp.BMP_PEER_DOWN_REASON_REMOTE_NO_NOTIFICATION, nil, nil)))
}

func TestStationSurvivesSilenceGarbageAndAMalformedPeerUp(t *testing.T) {
	station, err := Listen()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	events, stopped := make(chan Event, 16), make(chan struct{})
	go func() {
		station.Run(ctx, func(e Event) { events <- e })
		close(stopped)
	}()
	for range 2 * maxRouters { // these say nothing, and must not take bgpd's place
		silent, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", station.Port()))
		if err != nil {
			t.Fatal(err)
		}
		defer silent.Close()
	}
	for _, stream := range [][]byte{[]byte("GET / HTTP/1.1\r\n\r\n"), {3, 0, 0, 0, 0, 4}, {3, 0xff, 0, 0, 0, 4}, session(t)} {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", station.Port()))
		if err != nil {
			t.Fatal(err)
		}
		_ = conn.SetDeadline(time.Now().Add(gate.Handshake / 2))
		_, _ = conn.Write(stream)
		_ = conn.(*net.TCPConn).CloseWrite()
		_, err = io.Copy(io.Discard, conn) // until the station has hung up
		if errors.Is(err, os.ErrDeadlineExceeded) {
			t.Error("the station did not read the stream")
		}
		_ = conn.Close()
	}
	cancel()
	<-stopped
	close(events)
	var got []Event
	for event := range events {
		got = append(got, event)
	}
	peer := netip.MustParseAddr("fe80::1")
	want := []Event{{Kind: Connected}, {PeerUp, peer, 65000, 0, 0}, {Routes, peer, 65000, 1, 0}, {PeerDown, peer, 65000, 0, 0}, {Kind: Disconnected}}
	if !slices.Equal(got, want) || station.Connected() {
		t.Errorf("got %+v", got)
	}
}

func FuzzStream(f *testing.F) {
	f.Add(session(f))
	f.Fuzz(func(t *testing.T, stream []byte) {
		scanner := bufio.NewScanner(bytes.NewReader(stream))
		scanner.Split(split)
		for scanner.Scan() {
			if event := decode(scanner.Bytes()); event.Announced+event.Withdrawn > len(scanner.Bytes()) {
				t.Fatalf("%+v from %d bytes", event, len(scanner.Bytes()))
			}
		}
	})
}
