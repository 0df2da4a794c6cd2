// Command speaker is GoBGP as an independent, unnumbered peer of a lab switch. It prints each
// route that it hears with its link bandwidth, until it is ended.
//
//	speaker INTERFACE
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"time"

	api "github.com/osrg/gobgp/v3/api"
	"github.com/osrg/gobgp/v3/pkg/apiutil"
	"github.com/osrg/gobgp/v3/pkg/packet/bgp"
	"github.com/osrg/gobgp/v3/pkg/server"
	"golang.org/x/net/icmp"
	"golang.org/x/net/ipv6"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: speaker INTERFACE")
	}
	if err := start(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
	select {}
}

func start(ctx context.Context, device string) error {
	neighbour, err := discover(device)
	if err != nil {
		return err
	}
	speaker := server.NewBgpServer()
	go speaker.Serve()
	if err := speaker.StartBgp(ctx, &api.StartBgpRequest{Global: &api.Global{Asn: 65200, RouterId: "10.1.0.200", ListenPort: -1}}); err != nil {
		return err
	}
	return errors.Join(speaker.WatchEvent(ctx, &api.WatchEventRequest{Table: &api.WatchEventRequest_Table{
		Filters: []*api.WatchEventRequest_Table_Filter{{Type: api.WatchEventRequest_Table_Filter_ADJIN}},
	}}, printRoutes), speaker.AddPeer(ctx, &api.AddPeerRequest{Peer: &api.Peer{
		Conf:     &api.PeerConf{NeighborAddress: neighbour},
		Timers:   &api.Timers{Config: &api.TimersConfig{ConnectRetry: 2, IdleHoldTimeAfterReset: 1}},
		AfiSafis: []*api.AfiSafi{{Config: &api.AfiSafiConfig{Family: &api.Family{Afi: api.Family_AFI_IP, Safi: api.Family_SAFI_UNICAST}}}},
	}}))
}

func printRoutes(event *api.WatchEventResponse) {
	for _, path := range event.GetTable().GetPaths() {
		prefix, _ := apiutil.GetNativeNlri(path)
		attributes, _ := apiutil.GetNativePathAttributes(path)
		line := fmt.Sprint(prefix)
		for _, attribute := range attributes {
			switch attribute := attribute.(type) {
			case *bgp.PathAttributeMpReachNLRI:
				line += fmt.Sprint(" via ", attribute.Nexthop)
			case *bgp.PathAttributeExtendedCommunities:
				for _, community := range attribute.Value {
					if bandwidth, is := community.(*bgp.LinkBandwidthExtended); is {
						line += fmt.Sprintf(" bandwidth %.0f", bandwidth.Bandwidth*8/1e6)
					}
				}
			}
		}
		fmt.Println(line)
	}
}

// discover trades router advertisements: FRR stays idle until it hears one, and GoBGP sends none.
func discover(device string) (string, error) {
	conn, err := icmp.ListenPacket("ip6:ipv6-icmp", "::")
	if err != nil {
		return "", err
	}
	if err := errors.Join(conn.IPv6PacketConn().SetMulticastHopLimit(255), conn.IPv6PacketConn().SetMulticastLoopback(false)); err != nil {
		return "", err
	}
	go func() {
		for range time.Tick(500 * time.Millisecond) {
			// This fails while the interface is still getting its address.
			_, _ = conn.WriteTo(append([]byte{byte(ipv6.ICMPTypeRouterAdvertisement)}, make([]byte, 15)...), &net.IPAddr{IP: net.IPv6linklocalallnodes, Zone: device})
		}
	}()
	for packet := make([]byte, 1500); ; {
		_ = conn.SetReadDeadline(time.Now().Add(500 * time.Millisecond))
		if n, from, err := conn.ReadFrom(packet); err == nil && n > 0 && packet[0] == byte(ipv6.ICMPTypeRouterAdvertisement) {
			return from.String(), nil
		}
	}
}
