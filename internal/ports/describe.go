package ports

import (
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/feature"
)

// describeSettings has the descriptions apart, so that ports which differ only in those share an entry.
func describeSettings(facts *configdb.Facts) []feature.Part {
	var links, descriptions feature.Alike
	for _, port := range facts.Ports.All {
		row := facts.DB["PORT|"+port.Name]
		plain := feature.Object{"enabled", feature.Flag(row["admin_status"], "up"), "mtu", feature.Number(row["mtu"])}
		negotiated := plain.With("autoneg", feature.Flag(row["autoneg"], "on"), "fec", row["fec"])
		links.Add(port.Name, negotiated.With("speed", feature.Number(row["speed"])), negotiated, plain)
		if row["description"] != "" {
			descriptions.Add(port.Name, feature.Object{"description", row["description"]})
		}
	}
	const path = feature.Fabric + "ports[]"
	return append(links.Parts(path, "the settings", facts.Ports), descriptions.Parts(path, "the description", facts.Ports)...)
}

// keyedBy returns the last parts of the keys of a table's rows, by the part before it.
func keyedBy(db configdb.DB, tables ...string) map[string][]string {
	found := map[string][]string{}
	for _, table := range tables {
		for _, key := range db.Keys(table) {
			if last := configdb.Part(key, 2); last != "" {
				found[configdb.Part(key, 1)] = append(found[configdb.Part(key, 1)], last)
			}
		}
	}
	for _, list := range found {
		slices.SortFunc(list, configdb.CompareNames)
	}
	return found
}

func sortedKeys(db configdb.DB, table string) []string {
	return slices.SortedFunc(slices.Values(db.Keys(table)), configdb.CompareNames)
}

func describeLAGs(facts *configdb.Facts) (parts []feature.Part) {
	members := keyedBy(facts.DB, "PORTCHANNEL_MEMBER")
	for _, key := range sortedKeys(facts.DB, "PORTCHANNEL") {
		name, row := configdb.Part(key, 1), facts.DB[key]
		digits := strings.TrimPrefix(name, configdb.LAGPrefix)
		entry := feature.Object{"id", feature.Number(digits)}
		if strings.HasPrefix(digits, "0") {
			entry = entry.With("name", name)
		}
		entry = entry.With("select-ports", feature.Selectors(facts.Ports, members[name]), "min-links", feature.Number(row["min_links"]),
			"fallback", feature.Flag(row["fallback"], "true"), "fast-rate", feature.Flag(row["fast_rate"], "true"))
		if row["admin_status"] == "down" {
			entry = entry.With("enabled", false)
		}
		parts = append(parts, feature.Part{Path: feature.Fabric + "lags[]", Name: name, Forms: []any{entry}})
	}
	return parts
}

func describeInterfaces(facts *configdb.Facts) (parts []feature.Part) {
	db := facts.DB
	addresses, members := keyedBy(db, "INTERFACE", "PORTCHANNEL_INTERFACE", "VLAN_INTERFACE"), keyedBy(db, "VLAN_MEMBER")
	routes := staticRoutes(db)
	add := func(name string, entry feature.Object, withoutAddresses bool) {
		part := feature.Part{Path: "interfaces[]", Name: name}
		for _, routes := range [][]staticRoute{routes, nil} {
			part.Forms = append(part.Forms, entry.With(describeAddresses(addresses[name], routes)...))
		}
		if withoutAddresses { // which may be in a VRF
			part.Forms = append(part.Forms, entry)
		}
		parts = append(parts, part)
	}
	for _, key := range sortedKeys(db, "VLAN") {
		name := configdb.Part(key, 1)
		var ethernet []feature.Object
		for _, tagged := range []bool{false, true} {
			links := slices.DeleteFunc(slices.Clone(members[name]), func(link string) bool {
				return (db[configdb.Key("VLAN_MEMBER", name, link)]["tagging_mode"] == "tagged") != tagged
			})
			if len(links) > 0 {
				ethernet = append(ethernet, feature.Object{"select-ports", feature.Selectors(facts.Ports, links), "vlan-tag", choose(tagged, "tagged", "un-tagged")})
			}
		}
		id := feature.Object{"id", feature.Number(strings.TrimPrefix(name, "Vlan"))}
		add(name, feature.Object{"vlan", id, "mtu", feature.Number(db[key]["mtu"]), "ethernet", ethernet}, true)
	}
	for _, key := range slices.Concat(sortedKeys(db, "INTERFACE"), sortedKeys(db, "PORTCHANNEL_INTERFACE")) {
		if name := configdb.Part(key, 1); configdb.Part(key, 2) == "" && addresses[name] != nil {
			add(name, feature.Object{"ethernet", []feature.Object{{"select-ports", []string{name}}}}, false)
		}
	}
	return parts
}

// staticRoute is one next hop of a route.
type staticRoute struct {
	prefix   string
	hop      netip.Addr
	distance int64
}

// staticRoutes returns those in the form that a document gives them.
func staticRoutes(db configdb.DB) (routes []staticRoute) {
	for _, key := range sortedKeys(db, "STATIC_ROUTE") {
		row := db[key]
		hops, distances := split(row["nexthop"]), split(row["distance"])
		if configdb.Part(key, 1) != "default" || !strings.HasPrefix(row["advertise"], "false") || row["ifname"] != "" || len(hops) != len(distances) {
			continue
		}
		for i, text := range hops {
			hop, _ := netip.ParseAddr(text)
			routes = append(routes, staticRoute{configdb.Part(key, 2), hop, feature.Number(distances[i])})
		}
	}
	return routes
}

func describeAddresses(addresses []string, routes []staticRoute) feature.Object {
	var ipv4, ipv6, gateways []feature.Object
	for _, text := range addresses {
		if strings.Contains(text, ":") {
			ipv6 = append(ipv6, feature.Object{"prefix", text})
			continue
		}
		ipv4 = append(ipv4, feature.Object{"prefix", text})
		subnet, _ := netip.ParsePrefix(text)
		for _, route := range routes {
			if subnet.Contains(route.hop) {
				gateways = append(gateways, feature.Object{"prefix", route.prefix, "nexthop", route.hop, "metric", route.distance})
			}
		}
	}
	var members feature.Object
	if ipv4 != nil {
		members = feature.Object{"ipv4", feature.Object{"addressing", "static", "subnet", ipv4, "gateway", gateways}}
	}
	if len(ipv6) == 1 { // the gateway's schema takes only this form
		return members.With("ipv6", feature.Object{"addressing", "static", "subnet", ipv6[0][1]})
	}
	return members.With("ipv6", feature.Object{"subnet", ipv6})
}
