package forwarding

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

const (
	pinTable = pinningTableName
	redirect = "REDIRECT_ACTION"
	maxPins  = 1024
)

// Subnet is one of the switch's subnets in the default VRF, and the ports or LAGs that it is on.
type Subnet struct {
	Prefix netip.Prefix
	Links  []string
	// WithTenants are those of the links that also carry a tenant's VLAN.
	WithTenants []string
}

// PinningUnavailable says why this switch cannot pin, or returns "".
func PinningUnavailable(facts *configdb.Facts) string {
	if !facts.Image.Model.HasField("ACL_RULE|any", redirect) {
		return "this image does not model ACL_RULE " + redirect + ", as stock SONiC does not, and such a rule would stop config reload"
	}
	return ""
}

// Pinning translates fabric.pinning. It also returns the uplinks, whose next hops are to be learned.
func Pinning(section jsondoc.Value, subnets []Subnet, sessions []*configdb.Port, facts *configdb.Facts) (rules []configdb.Rule, uplinks []string) {
	entries, why := section.Items(), PinningUnavailable(facts)
	if len(entries) > maxPins {
		section.Invalid("has %d entries, and the limit is %d", len(entries), maxPins)
		return nil, nil
	}
	ingress, sources := map[string]bool{}, map[netip.Prefix]bool{}
	for _, entry := range entries {
		entry.Closed("source", "uplink")
		at := entry.Get("source").Required()
		source, uplink := at.IPv4(), readUplink(entry.Get("uplink"), sessions, facts)
		home := slices.IndexFunc(subnets, func(s Subnet) bool { return s.Prefix.Contains(source.Addr()) })
		switch {
		case !source.IsValid() || uplink == "":
			continue
		case !source.IsSingleIP() || home < 0:
			at.Expected("the address of one server, in a subnet of this switch's default VRF")
			continue
		case len(subnets[home].WithTenants) > 0:
			at.Invalid("a tenant is on %s too, whose traffic the rule would send into the underlay", configdb.Brief(subnets[home].WithTenants))
		case sources[source]:
			at.Invalid("%s is pinned already", source.Addr())
		}
		sources[source], uplinks = true, append(uplinks, uplink)
		for _, link := range subnets[home].Links {
			ingress[link] = true
		}
		if hop := facts.Learned.NextHops[uplink]; hop != "" {
			rules = append(rules, roceRule("from_"+source.Addr().String(), "100", configdb.Fields{"SRC_IP": source.String(), redirect: hop + "@" + uplink},
				configdb.From(entry, "the next hop is the neighbour heard on the uplink")))
		} else if why == "" {
			entry.Pending("no neighbour is heard on %s, so the server's traffic is hashed for now", uplink)
		}
	}
	if len(entries) > 0 && why != "" {
		section.Unsupported("%s", why)
	}
	if why != "" || len(ingress) == 0 {
		return nil, nil
	}
	for _, subnet := range subnets {
		local := subnet.Prefix.Masked()
		rules = append(rules, roceRule("to_"+local.Addr().String(), "200", configdb.Fields{"DST_IP": local.String(), "PACKET_ACTION": "FORWARD"},
			configdb.From(section, "traffic between this switch's own servers stays off the uplinks")))
	}
	slices.Sort(uplinks)
	return append(rules, configdb.Row("ACL_TABLE|"+pinTable, configdb.Fields{
		"type": "L3", "stage": "ingress", "ports@": strings.Join(slices.SortedFunc(maps.Keys(ingress), configdb.CompareNames), ","),
	}, configdb.From(section, "bound to the ports of the pinned servers' subnets"))), slices.Compact(uplinks)
}

func readUplink(at jsondoc.Value, sessions []*configdb.Port, facts *configdb.Facts) string {
	selected := facts.Ports.Select(at)
	if len(selected) == 1 && slices.Contains(sessions, selected[0]) {
		return selected[0].Name
	}
	if len(selected) > 0 && facts.Ports.Following() {
		at.Unsupported("is no longer one port with a BGP session")
	} else if len(selected) > 0 {
		at.Expected("one port with a BGP session")
	}
	return ""
}

// roceRule matches RoCEv2, which is UDP to port 4791.
func roceRule(name, priority string, fields configdb.Fields, origin configdb.Origin) configdb.Rule {
	fields["PRIORITY"], fields["IP_PROTOCOL"], fields["L4_DST_PORT"] = priority, "17", "4791"
	return configdb.Row(configdb.Key("ACL_RULE", pinTable, name), fields, origin)
}
