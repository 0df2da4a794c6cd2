package document

import (
	"slices"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/ptp"
)

// readPTP must come after the sections that make VLAN members, LAG members and NTP servers. It has files, and no rows.
func (d *draft) readPTP() []configdb.Rule {
	section := d.Fabric.Get("ptp")
	if !section.Present() {
		return nil
	}
	target := configdb.Overlay(d.Facts.DB, d.Earlier)
	var toServers map[string]bool
	if !d.Facts.KeepsFormerDefaults() {
		toServers = d.network.serverPorts(target, d.Facts.Ports)
	}
	d.PTP = ptp.Read(section, target, toServers, d.Facts)
	return nil
}

// serverPorts returns the ports that servers can be on. Beside an underlay those are all the others,
// and without one the members of VLANs and the ports that the document gives an address.
func (n network) serverPorts(target configdb.DB, panel *configdb.Ports) map[string]bool {
	found := map[string]bool{}
	if sessions := n.underlay.Ports(); len(sessions) > 0 {
		for _, port := range panel.All {
			found[port.Name] = true
		}
		for _, port := range sessions {
			delete(found, port.Name)
		}
		return found
	}
	for _, key := range target.Keys("VLAN_MEMBER") {
		found[configdb.Part(key, 2)] = true
	}
	for _, gateway := range n.Gateways {
		for _, link := range gateway.Links {
			found[link] = true
		}
	}
	for _, key := range target.Keys("PORTCHANNEL_MEMBER") {
		found[configdb.Part(key, 2)] = found[configdb.Part(key, 1)]
	}
	return found
}

// TakePTP replaces the ptp section, with its problems, by that of another translation of the same document.
func (t *Translation) TakePTP(from *Translation) {
	isPTP := func(p jsondoc.Problem) bool { return SectionOf(p.Path) == ptp.Section.Name }
	t.PTP, t.Problems = from.PTP, slices.DeleteFunc(slices.Clone(t.Problems), isPTP)
	for _, problem := range from.Problems {
		if isPTP(problem) {
			t.Problems = append(t.Problems, problem)
		}
	}
}
