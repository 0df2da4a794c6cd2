// Package frr reads FRR's state through vtysh, since frrcfgd publishes neither state nor errors,
// and sets what frrcfgd cannot: link bandwidth, a BMP target and the source address of routes.
package frr

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"time"

	"ucentral-agent/internal/sonic"
)

// patience covers the docker exec that SONiC's vtysh wraps.
const patience = 10 * time.Second

// Client runs the switch's vtysh.
type Client struct{ Host sonic.Host }

func (c Client) run(ctx context.Context, commands ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var args []string
	for _, command := range commands {
		args = append(args, "-c", command)
	}
	output, err := c.Host.Run(ctx, "vtysh", args...)
	return output, nameStopped(err)
}

func (c Client) showJSON(ctx context.Context, command string, into any) error {
	output, err := c.run(ctx, command)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(output, into); err != nil {
		return fmt.Errorf("vtysh %q: %w", command, err)
	}
	return nil
}

// Session is one BGP neighbour, as `show bgp summary json` has it.
type Session struct {
	State     string `json:"state"`
	PeerState string `json:"peerState"`
	RemoteAS  uint32 `json:"remoteAs"`
	Hostname  string `json:"hostname"`
	Uptime    string `json:"peerUptime"`
	Received  int    `json:"pfxRcd"`
	Sent      int    `json:"pfxSnt"`
	Dropped   int    `json:"connectionsDropped"`
}

// Established reports whether the session is connected, whatever it carries.
func (s Session) Established() bool { return s.State == "Established" }

// Up reports whether the session can carry prefixes. One that lacks a policy is established, yet carries none.
func (s Session) Up() bool { return s.Established() && s.PeerState != "Policy" }

// OverLimit is the state of a session that FRR has shut because the neighbour sent more than max-prefix allows.
const OverLimit = "Idle (PfxCt)"

// Describe returns the state as people should read it.
func (s Session) Describe() string {
	switch {
	case s.State == "":
		return "not in FRR"
	case s.Established() && !s.Up():
		return "Policy"
	}
	return s.State
}

// Summary is the default VRF's BGP instance.
type Summary struct {
	AS       uint32
	RouterID string
	// Sessions is keyed by port for an unnumbered neighbour, and otherwise by address.
	Sessions map[string]Session
}

// Summary returns the sessions of every address family.
func (c Client) Summary(ctx context.Context) (Summary, error) {
	var families map[string]json.RawMessage
	err := c.showJSON(ctx, "show bgp summary json", &families)
	summary := Summary{Sessions: map[string]Session{}}
	for name, text := range families {
		var family struct {
			AS       uint32
			RouterID string
			Peers    map[string]Session
		}
		if json.Unmarshal(text, &family) != nil { // beside the families there can be a warning's text
			continue
		}
		summary.AS, summary.RouterID = max(summary.AS, family.AS), max(summary.RouterID, family.RouterID)
		for peer, session := range family.Peers {
			if _, known := summary.Sessions[peer]; !known || name == "ipv4Unicast" {
				summary.Sessions[peer] = session
			}
		}
	}
	return summary, err
}

// RouterIDs returns each neighbour's BGP identifier.
func (c Client) RouterIDs(ctx context.Context) (map[string]netip.Addr, error) {
	var neighbours map[string]struct{ RemoteRouterID netip.Addr }
	err := c.showJSON(ctx, "show bgp neighbors json", &neighbours)
	ids := map[string]netip.Addr{}
	for name, neighbour := range neighbours {
		ids[name] = neighbour.RemoteRouterID
	}
	return ids, err
}

// AwaitsFPM reports whether zebra has yet to send fpmsyncd its first route. A zebra that cannot say counts as connected.
func (c Client) AwaitsFPM(ctx context.Context) bool {
	var counters struct {
		Configured int `json:"user-configures"`
		Sent       int `json:"bytes-sent"`
	}
	err := c.showJSON(ctx, "show fpm counters json", &counters)
	return err == nil && counters.Configured > 0 && counters.Sent == 0
}

// BFD returns the status of the BFD session on each interface, and with each address.
func (c Client) BFD(ctx context.Context) (map[string]string, error) {
	var peers []struct{ Interface, Peer, Status string }
	err := c.showJSON(ctx, "show bfd peers json", &peers)
	status := map[string]string{}
	for _, peer := range peers {
		for _, name := range []string{peer.Interface, peer.Peer} {
			if status[name] != "up" {
				status[name] = peer.Status
			}
		}
	}
	return status, err
}

// VNIs returns the type, L2 or L3, of each VNI that zebra knows.
func (c Client) VNIs(ctx context.Context) (map[string]string, error) {
	var vnis map[string]struct{ Type string }
	err := c.showJSON(ctx, "show evpn vni json", &vnis)
	types := map[string]string{}
	for vni, known := range vnis {
		types[vni] = known.Type
	}
	return types, err
}

// InstalledBGPRoutes counts the default VRF's IPv4 routes that zebra has taken from BGP and installed.
func (c Client) InstalledBGPRoutes(ctx context.Context) (count int, err error) {
	var summary struct {
		Routes []struct {
			Type string
			FIB  int
		}
	}
	err = c.showJSON(ctx, "show ip route summary json", &summary)
	for _, source := range summary.Routes {
		if source.Type == "ebgp" || source.Type == "ibgp" {
			count += source.FIB
		}
	}
	return count, err
}

var versionLine = regexp.MustCompile(`FRRouting (\d+)\.(\d+)(?:\.(\d+))?`)

// Version returns FRR's major, minor and patch number, or zeros if it does not say.
func (c Client) Version(ctx context.Context) (version [3]int) {
	output, _ := c.run(ctx, "show version")
	if match := versionLine.FindSubmatch(output); match != nil {
		for i := range version {
			version[i], _ = strconv.Atoi(string(match[i+1]))
		}
	}
	return version
}
