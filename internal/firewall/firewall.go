// Package firewall works out from CONFIG_DB whether SONiC's firewall lets UDP through to the switch's own programs. It does no I/O.
//
// It follows the INPUT chain that caclmgrd builds (sonic-host-services, scripts/caclmgrd). Only a rule of the service ANY
// can match another port than those of NTP and SNMP, and such a rule cannot name a protocol or a port.
// So no row admits BFD or INT alone, and the agent writes none.
package firewall

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/configdb"
)

// Flow is UDP to a port that caclmgrd does not know.
type Flow struct {
	From netip.Prefix
	// To is the zero address where any of the switch's addresses will do.
	To netip.Addr
	// Port is the one on which it arrives, or "" if that is not known.
	Port string
}

// Firewall is the chain of one switch.
type Firewall struct {
	// rules are those of the service ANY, in the order in which they are tried.
	rules []rule
	// closedBy is a table with rules, which makes dropping the default, or "".
	closedBy string
	// blocked has the row of each address to which all that no rule admits is dropped.
	blocked map[netip.Addr]string
	// loopback is the IPv4 address of Loopback0.
	loopback netip.Addr
}

type rule struct {
	key, priority, action string
	ipv6                  bool
	from, to              netip.Prefix
	port                  string
}

// Read builds the chain. Release is the image's, and 0 for the newest.
func Read(db configdb.DB, release int) Firewall {
	f := Firewall{blocked: blockedAddresses(db)}
	for _, key := range db.Keys("LOOPBACK_INTERFACE|Loopback0") {
		if address := parsePrefix(configdb.Part(key, 2)).Addr(); address.Is4() {
			f.loopback = address
		}
	}
	known := []string{"NTP", "SNMP", "SSH", "EXTERNAL_CLIENT", "ANY"}
	for _, table := range db.Keys("ACL_TABLE") {
		services := strings.Split(cmp.Or(db[table]["services@"], db[table]["services"]), ",")
		if db[table]["type"] != "CTRLPLANE" || !slices.ContainsFunc(services, func(s string) bool { return slices.Contains(known, s) }) {
			continue
		}
		rules := readRules(db, configdb.Part(table, 1), release)
		if len(rules) > 0 {
			f.closedBy = cmp.Or(f.closedBy, table)
		}
		if slices.Contains(services, "ANY") {
			f.rules = append(f.rules, rules...)
		}
	}
	return f
}

// readRules returns none for a table in which no rule has an address, since caclmgrd cannot tell its IP version.
func readRules(db configdb.DB, table string, release int) (rules []rule) {
	var ipv6, versionKnown bool
	for _, key := range db.Keys("ACL_RULE") {
		if configdb.Part(key, 1) != table {
			continue
		}
		row := configdb.Fields{}
		for field, value := range db[key] {
			row[strings.ToUpper(field)] = value
		}
		if row["PRIORITY"] == "" {
			continue
		}
		has4, has6 := row["SRC_IP"]+row["DST_IP"] != "", row["SRC_IPV6"]+row["DST_IPV6"] != ""
		if !versionKnown && (has4 || has6) {
			ipv6, versionKnown = has6, true
		}
		if row["PACKET_ACTION"] == "" || (has4 && ipv6) || (has6 && !ipv6) {
			continue
		}
		r := rule{key: key, priority: row["PRIORITY"], action: row["PACKET_ACTION"], from: parsePrefix(cmp.Or(row["SRC_IPV6"], row["SRC_IP"]))}
		if release == 0 || release >= 202505 { // until then only the source counts
			r.to, r.port = parsePrefix(cmp.Or(row["DST_IPV6"], row["DST_IP"])), row["IN_PORTS"]
		}
		rules = append(rules, r)
	}
	if !versionKnown {
		return nil
	}
	for i := range rules {
		rules[i].ipv6 = ipv6
	}
	slices.SortStableFunc(rules, func(a, b rule) int { return strings.Compare(b.priority, a.priority) }) // as text, as caclmgrd does
	return rules
}

func parsePrefix(text string) netip.Prefix {
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address, address.BitLen())
	}
	prefix, _ := netip.ParsePrefix(text)
	return prefix.Masked()
}

// blockedAddresses follows generate_block_ip2me_traffic_iptables_commands: a VLAN's first host, and any other interface's network address.
func blockedAddresses(db configdb.DB) map[netip.Addr]string {
	blocked := map[netip.Addr]string{}
	for _, table := range []string{"LOOPBACK_INTERFACE", "VLAN_INTERFACE", "PORTCHANNEL_INTERFACE", "INTERFACE"} {
		for _, key := range db.Keys(table) {
			subnet := parsePrefix(configdb.Part(key, 2))
			address := subnet.Addr()
			if table == "VLAN_INTERFACE" && subnet.Bits() < address.BitLen()-1 {
				address = address.Next()
			}
			if subnet.IsValid() {
				blocked[address] = key
			}
		}
	}
	return blocked
}

// Drops says why a flow does not arrive, or returns "". A flow of which a rule admits some senders counts as arriving.
func (f Firewall) Drops(flow Flow) string {
	for _, r := range f.rules {
		if !r.matches(flow) {
			continue
		}
		if r.action == "ACCEPT" {
			return ""
		}
		if r.from.Bits() <= flow.From.Bits() {
			return r.key + " drops it"
		}
	}
	if row := f.blocked[flow.To]; row != "" {
		return fmt.Sprintf("it drops what no control-plane rule admits to %s, the address of %s", flow.To, configdb.Part(row, 1))
	}
	if f.closedBy != "" {
		return "since " + f.closedBy + " has control-plane rules, it drops what none of them admits"
	}
	return ""
}

func (r rule) matches(flow Flow) bool {
	return r.ipv6 == flow.From.Addr().Is6() &&
		(!r.from.IsValid() || r.from.Overlaps(flow.From)) &&
		(!r.to.IsValid() || !flow.To.IsValid() || r.to.Contains(flow.To)) &&
		(r.port == "" || flow.Port == "" || r.port == flow.Port)
}

// linkLocal is where the two ends of an unnumbered session have their addresses.
var linkLocal = netip.MustParsePrefix("fe80::/64")

// DropsBFD says why the BFD of an unnumbered session does not arrive on a port, or returns "".
// caclmgrd opens BFD's ports only for orchagent's own sessions, and not for FRR's.
func (f Firewall) DropsBFD(port string) string {
	cause := f.Drops(Flow{From: linkLocal, To: linkLocal.Addr(), Port: port})
	if cause == "" {
		return ""
	}
	return "SONiC's firewall drops BFD: " + cause
}

// AdmitBFD is the remedy for DropsBFD.
const AdmitBFD = "add a CTRLPLANE table of the service ANY with a rule that accepts SRC_IPV6 fe80::/64, which admits every protocol from link-local addresses"

// DropsINT says why the reports of some of their senders do not reach a receiver, or returns "".
// One that listens on every address is judged by the loopback, which is the address that the fabric has a route to.
func (f Firewall) DropsINT(listen netip.Addr, senders []netip.Prefix) string {
	for _, sender := range senders {
		to := listen
		if !to.IsValid() || to.IsUnspecified() {
			to = netip.Addr{}
			if sender.Addr().Is4() {
				to = f.loopback
			}
		}
		if sender.Addr().IsLoopback() || to.IsLoopback() {
			continue
		}
		if cause := f.Drops(Flow{From: sender, To: to}); cause != "" {
			return fmt.Sprintf("SONiC's firewall drops the INT reports from %s: %s", sender, cause)
		}
	}
	return ""
}

// AdmitINT is the remedy for DropsINT.
const AdmitINT = "add a CTRLPLANE table of the service ANY with a rule that accepts the senders' SRC_IP; " +
	"the first control-plane rule makes dropping the default, so admit SSH and BFD with it"
