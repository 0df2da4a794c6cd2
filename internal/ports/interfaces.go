package ports

import (
	"net/netip"
	"strconv"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/jsondoc"
)

// Gateway is an address of the switch on one of its subnets.
type Gateway struct {
	Prefix    netip.Prefix
	Interface string // the key of the interface's base row
	At        jsondoc.Value
}

// Interfaces translates the standard interfaces section: VLANs, their members and gateways, and routed ports.
func Interfaces(section jsondoc.Value, facts *configdb.Facts, roles *Roles) ([]configdb.Rule, []Gateway) {
	t := interfaces{facts: facts, roles: roles, vlans: map[int64]string{}}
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
	return t.rules, t.gateways
}

type interfaces struct {
	facts    *configdb.Facts
	roles    *Roles
	vlans    map[int64]string // the path of the entry that defines each
	rules    []configdb.Rule
	gateways []Gateway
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
	case id != 0 && t.vlans[id] != "":
		vlan.Get("id").Invalid("VLAN %d is already defined by %s", id, t.vlans[id])
	}
	t.vlans[id] = entry.Path()

	number := strconv.FormatInt(id, 10)
	name := "Vlan" + number
	fields := configdb.Fields{"vlanid": number}
	if mtu := entry.Get("mtu"); mtu.Present() {
		fields["mtu"] = strconv.FormatInt(mtu.Int(1280, 9216, 0), 10)
	}
	t.rules = append(t.rules, configdb.Row("VLAN|"+name, fields, configdb.From(vlan, "")))
	for _, members := range entry.Get("ethernet").Items() {
		members.Standard("select-ports", "vlan-tag")
		// In uCentral, auto tags an upstream interface and leaves a downstream one untagged.
		tag := members.Get("vlan-tag").OneOf("auto", "tagged", "un-tagged", "auto")
		tagged := tag == "tagged" || (tag == "auto" && entry.Get("role").OneOf("", "upstream", "downstream") == "upstream")
		selectors := members.Get("select-ports")
		joined := t.roles.Switched(t.facts.Ports.Select(selectors), name, tagged, selectors)
		t.rules = append(t.rules, configdb.Rule{
			Keys:   configdb.KeysOf("VLAN_MEMBER|"+name, joined),
			Set:    configdb.Fields{"tagging_mode": choose(tagged, "tagged", "untagged")},
			Origin: configdb.From(members, ""),
		})
	}
	t.addresses("VLAN_INTERFACE|"+name, subnets(entry.Get("ipv4")))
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
	if len(selected) != 1 {
		entry.Unsupported("an interface without a vlan is one routed port, and this selects %d; it is left out", len(selected))
		return
	}
	if mtu := entry.Get("mtu"); mtu.Present() {
		mtu.Unsupported("set the MTU of a routed port in third-party.fabric.ports")
	}
	t.roles.Routed(selected, entry.Get("ethernet"))
	t.addresses("INTERFACE|"+selected[0].Name, addresses)
}

func subnets(ipv4 jsondoc.Value) []Gateway {
	ipv4.Standard("addressing", "subnet", "gateway")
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
				subnet.Unsupported("VRFs are not configured, so this address is left out")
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

func (t *interfaces) addresses(base string, gateways []Gateway) {
	for i, gateway := range gateways {
		origin := configdb.From(gateway.At, "")
		if i == 0 {
			t.rules = append(t.rules, DefaultVRF([]string{base}, origin)...)
		}
		t.rules = append(t.rules, configdb.Row(configdb.Key(base, gateway.Prefix.String()), nil, origin))
		gateway.Interface = base
		t.gateways = append(t.gateways, gateway)
	}
}

// DefaultVRF returns the rules that make interfaces exist, in the default VRF.
func DefaultVRF(keys []string, origin configdb.Origin) []configdb.Rule {
	return []configdb.Rule{{Keys: keys, Origin: origin}, {Keys: keys, Unset: []string{"vrf_name", "vnet_name"}, Origin: origin}}
}
