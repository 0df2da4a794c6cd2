package hosts

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

const (
	// firstTable is above the kernel's own tables, and those that people tend to number by hand.
	firstTable = 1001
	// rulePriority comes before the main table's rule, 32766.
	rulePriority = 1001
)

// netplan gives each link a routing table, chosen by source address, so that a packet leaves by the NIC that it is from.
// Every name is quoted, or YAML would read one such as "no" or "1e3" as something else.
func (p *Plan) netplan(s *server) []byte {
	var ethernets, bonds, vlans bytes.Buffer
	for i, l := range s.links {
		innermost := &ethernets
		for _, n := range l.nics {
			fmt.Fprintf(&ethernets, "    %q: # rail %d, %s\n      mtu: %d\n", n.name, n.Far.Device.Rail, n.Far, p.MTU)
		}
		if l.lag != "" {
			innermost = &bonds
			fmt.Fprintf(&bonds, bondText, l.base, p.MTU, quoted(l.nicNames()), lacpRate(l))
		}
		if l.tag != 0 {
			innermost = &vlans
			fmt.Fprintf(&vlans, vlanText, l.name, p.MTU, l.tag, l.base)
		}
		fmt.Fprintf(innermost, addressText, l.prefix(), l.gateway.Masked(), l.gateway.Addr(), l.address, firstTable+i, rulePriority)
	}
	text := heading(s.Name) + "network:\n  version: 2\n" + section("ethernets", ethernets) + section("bonds", bonds) + section("vlans", vlans)
	return []byte(text)
}

const bondText = `    %q:
      mtu: %d
      interfaces: [%s]
      parameters: {mode: 802.3ad, lacp-rate: %s, transmit-hash-policy: layer3+4, mii-monitor-interval: 100}
`

const vlanText = `    %q:
      mtu: %d
      id: %d
      link: %q
`

// addressText has the subnet in the table too, or its neighbours would be reached through the gateway.
const addressText = `      addresses: [%[1]s]
      routes:
        - {to: %[2]s, scope: link, table: %[5]d}
        - {to: 0.0.0.0/0, via: %[3]s, table: %[5]d}
      routing-policy:
        - {from: %[4]s, table: %[5]d, priority: %[6]d}
`

func section(key string, body bytes.Buffer) string {
	if body.Len() == 0 {
		return ""
	}
	return "  " + key + ":\n" + body.String()
}

func quoted(names []string) string {
	var items []string
	for _, name := range names {
		items = append(items, strconv.Quote(name))
	}
	return strings.Join(items, ", ")
}

func lacpRate(l *link) string {
	if l.fastLACP {
		return "fast"
	}
	return "slow"
}
