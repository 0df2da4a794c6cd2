//go:build sonic

package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ucentral-agent/internal/lab/image"
)

// wishes is the values that a document states, read with none of the agent's code.
type wishes struct {
	Interfaces []struct {
		VLAN     struct{ ID int }
		Ethernet []struct {
			Ports selectors `json:"select-ports"`
			Tag   string    `json:"vlan-tag"`
		}
		IPv4 struct{ Subnet []struct{ Prefix string } }
	}
	Ethernet []struct {
		Ports selectors `json:"select-ports"`
	}
	ThirdParty struct{ Fabric fabricWishes } `json:"third-party"`
}

type fabricWishes struct {
	Ports []struct {
		Ports      selectors `json:"select-ports"`
		MTU, Speed int
		FEC        string
		Enabled    *bool
	}
	LAGs []struct {
		Ports selectors `json:"select-ports"`
	}
	RoCE []roceWish
	BGP  *struct {
		ASN      int64
		Loopback string
		Groups   []struct {
			Name      string
			Ports     selectors `json:"select-ports"`
			BFD       bool
			Keepalive int
		} `json:"peer-groups"`
	}
	EVPN struct {
		VNIs []struct{ VLAN, VNI int }
		VRFs []struct {
			Name string
			VNI  int
		}
	}
	Trimming struct {
		Ports      selectors `json:"select-ports"`
		Queues     []int
		Size, DSCP int
	}
}

type roceWish struct {
	Ports  selectors `json:"select-ports"`
	Cable  string    `json:"cable-length"`
	Queues []int     `json:"lossless-queues"`
	ECN    struct {
		Enabled     *bool
		Probability int
	}
	PFC struct {
		DynamicTh *int `json:"dynamic-th"`
	}
}

// selectors are front-panel numbers and ranges. A LAG's name selects nothing here.
type selectors []string

func (s selectors) names() (names []string) {
	for _, selector := range s {
		from, to, _ := strings.Cut(selector, "-")
		first, _ := strconv.Atoi(from)
		last, _ := strconv.Atoi(cmp.Or(to, from))
		for n := max(first, 1); n <= last; n++ {
			names = append(names, fmt.Sprint("Ethernet", (n-1)*image.LanesPerPort))
		}
	}
	return names
}

func readWishes(t testing.TB, document string) wishes {
	return decode[wishes](t, cmp.Or(document, "{}"))
}

// isDown reports whether the document shuts a port.
func (w wishes) isDown(port string) (down bool) {
	for _, entry := range w.ThirdParty.Fabric.Ports {
		if entry.Enabled != nil && slices.Contains(entry.Ports.names(), port) {
			down = !*entry.Enabled
		}
	}
	return down
}

func (w wishes) inASIC(s asicState) error {
	fabric := w.ThirdParty.Fabric
	problems := []error{w.ports(s), w.vlans(s), w.routes(s)}
	for _, entry := range fabric.RoCE {
		for _, port := range entry.Ports.names() {
			problems = append(problems, entry.on(s, port, w.isDown(port)))
		}
	}
	for _, mapping := range fabric.EVPN.VNIs {
		problems = append(problems, s.hasObject("TUNNEL_MAP_ENTRY{", fmt.Sprint("VNI_ID_KEY=", mapping.VNI, " "), fmt.Sprint("VLAN_ID_VALUE=", mapping.VLAN, " ")))
	}
	for _, port := range slices.DeleteFunc(fabric.Trimming.Ports.names(), w.isDown) {
		for _, queue := range fabric.Trimming.Queues {
			problems = append(problems, s.has(fmt.Sprint("QUEUE ", port, ":", queue, " BUFFER_PROFILE_ID"), "DROP_AND_TRIM"),
				s.has("SWITCH PACKET_TRIM_SIZE", fmt.Sprint(" ", cmp.Or(fabric.Trimming.Size, 256), " ")),
				s.has("SWITCH PACKET_TRIM_DSCP_VALUE", fmt.Sprint(" ", fabric.Trimming.DSCP, " ")))
		}
	}
	return errors.Join(problems...)
}

func (w wishes) ports(s asicState) error {
	wanted := asicState{}
	for _, entry := range w.ThirdParty.Fabric.Ports {
		for _, name := range entry.Ports.names() {
			port := "PORT " + name
			wanted[port+" ADMIN_STATE"] = map[bool]string{false: "true"}[w.isDown(name)]
			if entry.MTU != 0 {
				wanted[port+" MTU"] = strconv.Itoa(entry.MTU + 22)
			}
			if entry.Speed != 0 {
				wanted[port+" SPEED"] = strconv.Itoa(entry.Speed)
			}
			if entry.FEC != "" {
				wanted[port+" FEC_MODE"] = "SAI_PORT_FEC_MODE_" + strings.ToUpper(entry.FEC)
			}
		}
	}
	found := asicState{}
	for key := range wanted {
		found[key] = s[key]
	}
	return differences(wanted, found)
}

func (w wishes) vlans(s asicState) error {
	var problems []error
	var bundled []string
	for _, lag := range slices.Concat(w.Ethernet, w.ThirdParty.Fabric.LAGs) {
		bundled = append(bundled, lag.Ports.names()...)
	}
	for _, entry := range w.Interfaces {
		for _, subnet := range entry.IPv4.Subnet {
			address, _, _ := strings.Cut(subnet.Prefix, "/")
			problems = append(problems, s.has("ROUTE "+address+"/32"))
		}
		for _, members := range entry.Ethernet {
			mode := map[bool]string{true: "MODE_TAGGED", false: "MODE_UNTAGGED"}[members.Tag == "tagged"]
			for _, port := range members.Ports.names() {
				if slices.Contains(bundled, port) {
					problems = append(problems, s.hasObject("LAG_MEMBER{", "PORT "+port+" "))
				} else if entry.VLAN.ID != 0 {
					problems = append(problems, s.hasObject("VLAN_MEMBER{", "PORT "+port+" ", fmt.Sprint("VLAN_ID=", entry.VLAN.ID, " "), mode))
				}
			}
		}
	}
	return errors.Join(problems...)
}

// routes wants the spine's route on exactly the cabled ports that run BGP.
func (w wishes) routes(s asicState) error {
	cabled, wanted := selectors{"1-8"}.names(), []string{}
	if bgp := w.ThirdParty.Fabric.BGP; bgp != nil {
		for _, group := range bgp.Groups {
			wanted = append(wanted, slices.DeleteFunc(group.Ports.names(), w.isDown)...)
		}
	}
	for _, port := range cabled {
		if strings.Contains(s[spineRoute], "PORT "+port+" ") != slices.Contains(wanted, port) {
			return fmt.Errorf("the spine's route must use %q, and is wrong about %s: %s", wanted, port, s[spineRoute])
		}
	}
	return nil
}

func (r roceWish) on(s asicState, port string, down bool) error {
	var problems []error
	mask, queues := 0, r.Queues
	if queues == nil {
		queues = []int{3, 4}
	}
	for _, index := range queues {
		mask |= 1 << index
		name := fmt.Sprint(port, ":", index)
		wred, profile := "QUEUE "+name+" WRED_PROFILE_ID", "PG "+name+" BUFFER_PROFILE"
		switch {
		case r.ECN.Enabled != nil && !*r.ECN.Enabled:
			problems = append(problems, differences(asicState{}, asicState{wred: s[wred]}))
		case r.ECN.Probability != 0:
			problems = append(problems, s.has(wred, fmt.Sprint("GREEN_DROP_PROBABILITY=", r.ECN.Probability, " ")))
		default:
			problems = append(problems, s.has(wred, "SAI_ECN_MARK_MODE_ALL"))
		}
		problems = append(problems,
			s.has("PORT "+port+" QOS_DSCP_TO_TC_MAP", fmt.Sprint(",", 8*index+2, ">", index, ",")),
			s.has("PORT "+port+" QOS_TC_TO_PRIORITY_GROUP_MAP", fmt.Sprint(",", index, ">", index, ",")))
		if down {
			continue
		}
		problems = append(problems, r.headroom(s, port, profile))
		if r.PFC.DynamicTh != nil {
			problems = append(problems, s.has(profile, fmt.Sprint("SHARED_DYNAMIC_TH=", *r.PFC.DynamicTh, " ")))
		}
	}
	return errors.Join(append(problems, s.has("PORT "+port+" PRIORITY_FLOW_CONTROL", fmt.Sprint(" ", mask, " ")))...)
}

// headroom wants an xoff that holds at least a frame, the cable's round trip and the peer's time to stop.
func (r roceWish) headroom(s asicState, port, profile string) error {
	speed, _ := strconv.Atoi(s["PORT "+port+" SPEED"])
	mtu, _ := strconv.Atoi(s["PORT "+port+" MTU"])
	metres, _ := strconv.Atoi(strings.TrimSuffix(cmp.Or(r.Cable, "300m"), "m"))
	var xoff int
	_, rest, _ := strings.Cut(s[profile], "XOFF_TH=")
	_, _ = fmt.Sscan(rest, &xoff)
	if least := mtu + speed*metres/792 + 64*image.PauseQuanta(speed); xoff < least {
		return fmt.Errorf("%s has an xoff below %d: %s", profile, least, s[profile])
	}
	return nil
}

func (w wishes) inFRR(config string) error {
	fabric := w.ThirdParty.Fabric
	if fabric.BGP == nil {
		if strings.Contains(config, "UC_FABRIC") {
			return errors.New("FRR still has the agent's route maps")
		}
		return nil
	}
	lines := []string{fmt.Sprint("router bgp ", fabric.BGP.ASN), "  network " + fabric.BGP.Loopback}
	sessions := 0
	for _, group := range fabric.BGP.Groups {
		keepalive := cmp.Or(group.Keepalive, 3)
		lines = append(lines, fmt.Sprintf(" neighbor %s timers %d %d", group.Name, keepalive, 3*keepalive))
		if group.BFD {
			lines = append(lines, " neighbor "+group.Name+" bfd")
		}
		for _, port := range group.Ports.names() {
			lines = append(lines, " neighbor "+port+" interface peer-group "+group.Name)
			sessions++
		}
	}
	for _, vrf := range fabric.EVPN.VRFs {
		lines = append(lines, fmt.Sprintf("vrf %s\n vni %d", vrf.Name, vrf.VNI), fmt.Sprint("router bgp ", fabric.BGP.ASN, " vrf ", vrf.Name))
	}
	for _, line := range lines {
		if !strings.Contains(config, "\n"+line+"\n") {
			return fmt.Errorf("FRR lacks %q:\n%s", line, config)
		}
	}
	if found := strings.Count(config, " interface peer-group "); found != sessions {
		return fmt.Errorf("FRR has %d neighbours, not %d:\n%s", found, sessions, config)
	}
	return nil
}
