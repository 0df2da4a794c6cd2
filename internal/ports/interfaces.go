package ports

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// Gateway is an address of the switch on one of its subnets.
type Gateway struct {
	Prefix    netip.Prefix
	Interface string   // the key of the interface's base row
	VRF       string   // "" for the default one
	Links     []string // the ports and LAGs that the subnet is on
	At        jsondoc.Value

	// spelling is the document's own of an IPv6 address, where the switch's row has that and not the usual one.
	spelling string
}

// Key returns that of the address's row.
func (g Gateway) Key() string {
	return configdb.Key(g.Interface, cmp.Or(g.spelling, g.Prefix.String()))
}

// VLAN is a VLAN of the interfaces section.
type VLAN struct {
	Name string
	// Links are its members, and Ports those with each LAG's own members in its place.
	Links   []string
	Ports   []*configdb.Port
	Subnets []netip.Prefix
	MTU     int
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
	vlan := entry.Get("vlan")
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
		fields["mtu"] = strconv.FormatInt(mtu.Int(leastMTU, mostMTU, 0), 10)
	}
	t.Rules = append(t.Rules, configdb.Row("VLAN|"+name, fields, configdb.From(vlan, "")))
	for _, members := range entry.Get("ethernet").Items() {
		// In uCentral, auto tags an upstream interface and leaves a downstream one untagged.
		tag := members.Get("vlan-tag").OneOf("auto", "tagged", "un-tagged", "auto")
		tagged := tag == "tagged" || (tag == "auto" && entry.Get("role").OneOf("", "upstream", "downstream") == "upstream")
		selectors := members.Get("select-ports")
		selected := t.facts.Ports.Select(selectors)
		if i := slices.IndexFunc(selected, func(port *configdb.Port) bool { return port.LAG != nil && port.LAG.LeftOut }); i >= 0 {
			selectors.Unsupported("%s is left out, so its ports do not join %s", selected[i].LAG.Name, name)
		}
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
	t.fitMTU(defined)
	t.addresses(Gateway{Interface: "VLAN_INTERFACE|" + name, VRF: t.vrfs[id], Links: defined.Links}, append(gateways, t.ipv6Subnets(entry)...))
}

func (t *interfaces) routedPort(entry jsondoc.Value) {
	addresses := append(subnets(entry.Get("ipv4")), t.ipv6Subnets(entry)...)
	if len(addresses) == 0 {
		entry.Unsupported("an interface needs a vlan, or one port and a static address, so it is left out")
		return
	}
	var selected []*configdb.Port
	for _, members := range entry.Get("ethernet").Items() {
		selected = append(selected, t.facts.Ports.Select(members.Get("select-ports"))...)
	}
	links := configdb.Links(selected)
	if !entry.Get("ethernet").Present() { // the key may have slipped out, and the port would lose its address
		t.facts.Ports.Object(entry.Get("ethernet"), `is missing, so the address is on no port; write "ethernet": [{"select-ports": [...]}], or a vlan`)
	}
	if len(links) != 1 {
		entry.Unsupported("an interface without a vlan is one routed port or LAG, and this selects %d; it is left out", len(links))
		return
	}
	if mtu := entry.Get("mtu"); mtu.Present() {
		mtu.Ignored("set the MTU of a routed port in third-party.fabric.ports")
	}
	t.roles.Routed(links, entry.Get("ethernet"))
	table := choose(strings.HasPrefix(links[0], configdb.LAGPrefix), "PORTCHANNEL_INTERFACE", "INTERFACE")
	t.addresses(Gateway{Interface: configdb.Key(table, links[0]), Links: links}, addresses)
}

func subnets(ipv4 jsondoc.Value) []Gateway {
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
			if subnet.Get("vrf").Present() {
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

// ipv6Subnets reads one address, as the published schema has it, or a list like that of ipv4.
func (t *interfaces) ipv6Subnets(entry jsondoc.Value) (gateways []Gateway) {
	ipv6 := entry.Get("ipv6")
	addressing, list := ipv6.Get("addressing"), ipv6.Get("subnet")
	if t.facts.KeepsFormerDefaults() || addressing.OneOf("static", "static", "dynamic") == "dynamic" {
		if ipv6.Present() {
			ipv6.Unsupported("only static addresses are configured, and only by a push")
		}
		return nil
	}
	prefixes := []jsondoc.Value{list}
	if list.IsList() {
		prefixes = nil
		for _, subnet := range list.Items() {
			prefixes = append(prefixes, subnet.Get("prefix").Required())
		}
	}
	for _, at := range prefixes {
		text := strings.TrimSpace(at.Text(64, ""))
		prefix, err := netip.ParsePrefix(text)
		switch address := prefix.Addr(); {
		case !at.Present():
		case strings.HasPrefix(text, "auto"):
			at.Unsupported("SONiC takes no address from a delegated prefix")
		case err != nil || !address.Is6() || address.Is4In6() || !address.IsGlobalUnicast() || prefix.IsSingleIP():
			at.Expected("the switch's IPv6 address with the length of its subnet, such as 2001:db8::1/64")
		default:
			gateways = append(gateways, Gateway{Prefix: prefix, At: at, spelling: text})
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
		if common.VRF != "" && gateway.Prefix.Addr().Is6() {
			gateway.At.Unsupported("a tenant's VRF carries only IPv4, so this address is left out")
			continue
		}
		if i == 0 && common.VRF == "" {
			*rules = append(*rules, DefaultVRF([]string{common.Interface}, origin)...)
		} else if i == 0 {
			*rules = append(*rules, configdb.Row(common.Interface, configdb.Fields{"vrf_name": common.VRF}, origin))
		}
		common.Prefix, common.At, common.spelling = gateway.Prefix, gateway.At, gateway.spelling
		if !t.facts.DB.Has(common.Key()) {
			common.spelling = ""
		}
		*rules = append(*rules, configdb.Row(common.Key(), nil, origin))
		t.Gateways = append(t.Gateways, common)
	}
}

// DefaultVRF returns the rules that make interfaces exist, in the default VRF.
func DefaultVRF(keys []string, origin configdb.Origin) []configdb.Rule {
	return []configdb.Rule{{Keys: keys, Origin: origin}, {Keys: keys, Unset: []string{"vrf_name", "vnet_name"}, Origin: origin}}
}
