package ports

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/jsondoc"
)

// Gateway is an address of the switch on one of its subnets.
type Gateway struct {
	Prefix    netip.Prefix
	Interface string   // the key of the interface's base row
	VRF       string   // "" for the default one
	Links     []string // the ports and LAGs that the subnet is on
	At        jsondoc.Value
}

// VLAN is a VLAN of the interfaces section.
type VLAN struct {
	Name string
	// Links are its members, and Ports those with each LAG's own members in its place.
	Links   []string
	Ports   []*configdb.Port
	Subnets []netip.Prefix
	At      jsondoc.Value
}

// VLANs are by id.
type VLANs map[int64]*VLAN

// Find returns the VLAN whose id is at a place, or records that there is none.
func (all VLANs) Find(at jsondoc.Value) *VLAN {
	id := at.Int(2, 4094, 0)
	if all[id] == nil && id != 0 {
		at.Expected("a VLAN that interfaces defines")
	}
	return all[id]
}

// Layout is what the interfaces section comes to.
type Layout struct {
	// TenantRules are the rows of the gateways that are in a VRF, and Rules all the others.
	Rules, TenantRules []configdb.Rule
	Gateways           []Gateway
	VLANs              VLANs
}

// InDefaultVRF returns the gateways that belong to no tenant.
func (l Layout) InDefaultVRF() []Gateway {
	return slices.DeleteFunc(slices.Clone(l.Gateways), func(g Gateway) bool { return g.VRF != "" })
}

// Interfaces translates the standard interfaces section: VLANs, their members and gateways, and routed ports.
// vrfs names the VRF of each VLAN whose gateway is not in the default one.
func Interfaces(section jsondoc.Value, vrfs map[int64]string, facts *configdb.Facts, roles *Roles) Layout {
	t := interfaces{Layout: Layout{VLANs: VLANs{}}, facts: facts, roles: roles, vrfs: vrfs}
	for _, entry := range section.Items() {
		entry.Standard("name", "role", "vlan", "ethernet", "ipv4", "mtu")
		entry.Get("name").Text(255, "")
		entry.Get("role").OneOf("", "upstream", "downstream")
		if entry.Get("vlan").Present() {
			t.vlan(entry)
		} else if entry.IsObject() {
			t.routedPort(entry)
		}
	}
	return t.Layout
}

type interfaces struct {
	Layout
	facts *configdb.Facts
	roles *Roles
	vrfs  map[int64]string
}

func (t *interfaces) vlan(entry jsondoc.Value) {
	vlan := entry.Get("vlan").Standard("id", "proto")
	id := vlan.Get("id").Int(1, 4094, 0)
	switch proto := vlan.Get("proto"); {
	case proto.OneOf("802.1q", "802.1q", "802.1ad") != "802.1q":
		proto.Unsupported("only 802.1q VLANs are configured, so this interface is left out")
		return
	case !vlan.Get("id").Present():
		vlan.Unsupported("a VLAN needs a single id, so this interface is left out")
		return
	case id == 1:
		vlan.Get("id").Unsupported("SONiC reserves VLAN 1, so this interface is left out; use 2 to 4094")
		return
	case id != 0 && t.VLANs[id] != nil:
		vlan.Get("id").Invalid("VLAN %d is already defined by %s", id, t.VLANs[id].At.Path())
	}
	number := strconv.FormatInt(id, 10)
	name := "Vlan" + number
	defined := &VLAN{Name: name, At: entry}
	t.VLANs[id] = defined
	fields := configdb.Fields{"vlanid": number}
	if mtu := entry.Get("mtu"); mtu.Present() {
		fields["mtu"] = strconv.FormatInt(mtu.Int(1280, 9216, 0), 10)
	}
	t.Rules = append(t.Rules, configdb.Row("VLAN|"+name, fields, configdb.From(vlan, "")))
	for _, members := range entry.Get("ethernet").Items() {
		members.Standard("select-ports", "vlan-tag")
		// In uCentral, auto tags an upstream interface and leaves a downstream one untagged.
		tag := members.Get("vlan-tag").OneOf("auto", "tagged", "un-tagged", "auto")
		tagged := tag == "tagged" || (tag == "auto" && entry.Get("role").OneOf("", "upstream", "downstream") == "upstream")
		selectors := members.Get("select-ports")
		selected := t.facts.Ports.Select(selectors)
		joined := t.roles.Switched(configdb.Links(selected), name, tagged, selectors)
		defined.Links, defined.Ports = append(defined.Links, joined...), append(defined.Ports, selected...)
		t.Rules = append(t.Rules, configdb.Rule{
			Keys:   configdb.KeysOf("VLAN_MEMBER|"+name, joined),
			Set:    configdb.Fields{"tagging_mode": choose(tagged, "tagged", "untagged")},
			Origin: configdb.From(members, ""),
		})
	}
	gateways := subnets(entry.Get("ipv4"))
	for _, gateway := range gateways {
		defined.Subnets = append(defined.Subnets, gateway.Prefix)
	}
	t.addresses(Gateway{Interface: "VLAN_INTERFACE|" + name, VRF: t.vrfs[id], Links: defined.Links}, gateways)
}

func (t *interfaces) routedPort(entry jsondoc.Value) {
	addresses := subnets(entry.Get("ipv4"))
	if len(addresses) == 0 {
		entry.Unsupported("an interface needs a vlan, or one port and a static address, so it is left out")
		return
	}
	var selected []*configdb.Port
	for _, members := range entry.Get("ethernet").Items() {
		selected = append(selected, t.facts.Ports.Select(members.Standard("select-ports", "vlan-tag").Get("select-ports"))...)
	}
	links := configdb.Links(selected)
	if len(links) != 1 {
		entry.Unsupported("an interface without a vlan is one routed port or LAG, and this selects %d; it is left out", len(links))
		return
	}
	if mtu := entry.Get("mtu"); mtu.Present() {
		mtu.Unsupported("set the MTU of a routed port in third-party.fabric.ports")
	}
	t.roles.Routed(links, entry.Get("ethernet"))
	table := choose(strings.HasPrefix(links[0], configdb.LAGPrefix), "PORTCHANNEL_INTERFACE", "INTERFACE")
	t.addresses(Gateway{Interface: configdb.Key(table, links[0]), Links: links}, addresses)
}

func subnets(ipv4 jsondoc.Value) []Gateway {
	ipv4.Standard("addressing", "subnet", "gateway", "multicast")
	addressing := ipv4.Get("addressing")
	switch addressing.OneOf("static", "static", "dynamic", "none") {
	case "dynamic":
		addressing.Unsupported("SONiC runs no DHCP client on front-panel interfaces")
		return nil
	case "none":
		return nil
	}
	// The published schema has a list of objects; access points, and gateways that follow them, one string.
	prefixes := []jsondoc.Value{ipv4.Get("subnet")}
	if prefixes[0].IsList() {
		prefixes = nil
		for _, subnet := range ipv4.Get("subnet").Items() {
			if subnet.Standard("prefix", "vrf").Get("vrf").Present() {
				subnet.Unsupported("VRFs have names here, not numbers, so this address is left out; list its VLAN in third-party.fabric.evpn.vrfs")
				continue
			}
			prefixes = append(prefixes, subnet.Get("prefix").Required())
		}
	}
	var gateways []Gateway
	for _, at := range prefixes {
		switch prefix := at.IPv4(); {
		case !prefix.IsValid():
		case prefix.IsSingleIP():
			at.Expected("an address with the length of its subnet, such as 10.10.1.1/25")
		case prefix.Bits() < 31 && (prefix == prefix.Masked() || !prefix.Contains(prefix.Addr().Next())):
			at.Expected("the switch's own address in the subnet, not its network or broadcast address")
		default:
			gateways = append(gateways, Gateway{Prefix: prefix, At: at})
		}
	}
	return gateways
}

// addresses adds the rows of some gateways, on the interface that common describes.
func (t *interfaces) addresses(common Gateway, gateways []Gateway) {
	rules := &t.Rules
	if common.VRF != "" {
		rules = &t.TenantRules
	}
	for i, gateway := range gateways {
		origin := configdb.From(gateway.At, "")
		if was := t.facts.DB[common.Interface]["vrf_name"]; i == 0 && was != "" && was != common.VRF {
			gateway.At.Warn("%s leaves %s, in which it was put by hand", configdb.Part(common.Interface, 1), was)
		}
		if i == 0 && common.VRF == "" {
			*rules = append(*rules, DefaultVRF([]string{common.Interface}, origin)...)
		} else if i == 0 {
			*rules = append(*rules, configdb.Row(common.Interface, configdb.Fields{"vrf_name": common.VRF}, origin))
		}
		*rules = append(*rules, configdb.Row(configdb.Key(common.Interface, gateway.Prefix.String()), nil, origin))
		common.Prefix, common.At = gateway.Prefix, gateway.At
		t.Gateways = append(t.Gateways, common)
	}
}

// DefaultVRF returns the rules that make interfaces exist, in the default VRF.
func DefaultVRF(keys []string, origin configdb.Origin) []configdb.Rule {
	return []configdb.Rule{{Keys: keys, Origin: origin}, {Keys: keys, Unset: []string{"vrf_name", "vnet_name"}, Origin: origin}}
}
