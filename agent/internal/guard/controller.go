package guard

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/ucentral"
)

const resolvePatience = 2 * time.Second

// Controller protects the way to the controller. A switch without the management VRF reaches it by the same routing table that a document fills.
type Controller struct {
	// Link is nil when the agent is standalone.
	Link *ucentral.Client
	VRF  sonic.VRF
}

// sharesRoutes reports whether the document's routes apply to the controller's connection.
func (c Controller) sharesRoutes(live configdb.DB) bool {
	if c.Link == nil {
		return false
	}
	inVRF := c.VRF.Device() != "" || (c.VRF == "" && live.HasManagementVRF())
	return !inVRF
}

// changesRoutes reports whether a change adds, moves or removes any route.
func changesRoutes(changes []configdb.Change) bool {
	return slices.ContainsFunc(changes, func(change configdb.Change) bool {
		table := configdb.Table(change.Key)
		return table == "STATIC_ROUTE" || strings.HasSuffix(table, "INTERFACE") && table != "ARS_INTERFACE" || strings.HasPrefix(table, "BGP_")
	})
}

// LockOuts refuses each new subnet or route of a change that would take the controller's address.
func (c Controller) LockOuts(ctx context.Context, live, target configdb.DB, changes []configdb.Change, rules []configdb.Rule) (problems []jsondoc.Problem) {
	if !c.sharesRoutes(live) || !changesRoutes(changes) {
		return nil
	}
	// A route with a next hop may be the very way to the controller. Where a connection is open, a new one will show that.
	management := managementSubnets(live)
	mayBeInBand := c.Link.Link().Connected || len(management) == 0
	for _, controller := range c.controllerAddresses(ctx) {
		guard := managementBits(live, management, controller)
		for _, rule := range rules {
			for i := 0; !rule.Aside && i < len(rule.Keys); i++ {
				prefix := routeOf(rule.Keys[i], target)
				if !prefix.Contains(controller) || prefix.Bits() < guard || live.Has(rule.Keys[i]) {
					continue
				}
				if rule.Set["blackhole"] != "" && rule.Set["blackhole"] != "true" && mayBeInBand {
					continue
				}
				problems = append(problems, jsondoc.Problem{
					Severity: jsondoc.Invalid, Path: rule.Origin.Path, Line: rule.Origin.Line,
					Reason: fmt.Sprintf("%s covers the controller at %s, so the switch would lose it; use another prefix, or enable the management VRF", prefix, controller),
				})
			}
		}
	}
	return problems
}

// controllerAddresses returns none for a name that does not resolve. There is then no connection to lose.
func (c Controller) controllerAddresses(ctx context.Context) []netip.Addr {
	ctx, cancel := context.WithTimeout(ctx, resolvePatience)
	defer cancel()
	server, _ := ucentral.ParseServer(c.Link.Config().Server) // it has been checked
	host, _, _ := net.SplitHostPort(server)
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip4", host)
	for i, address := range addresses {
		addresses[i] = address.Unmap()
	}
	return slices.DeleteFunc(addresses, netip.Addr.IsLoopback)
}

// routeOf returns the prefix that a row puts in the default VRF's routing table. For other rows it is not valid.
func routeOf(key string, db configdb.DB) (prefix netip.Prefix) {
	table := configdb.Table(key)
	inDefault := strings.HasSuffix(table, "INTERFACE") && db[configdb.Key(table, configdb.Part(key, 1))]["vrf_name"] == ""
	if table == "STATIC_ROUTE" || inDefault {
		prefix, _ = netip.ParsePrefix(configdb.Part(key, 2))
	}
	return prefix
}

// managementSubnets includes one from DHCP, which has no row.
func managementSubnets(live configdb.DB) []netip.Prefix {
	subnets := sonic.ManagementSubnets()
	for _, key := range live.Keys("MGMT_INTERFACE") {
		if subnet, err := netip.ParsePrefix(configdb.Part(key, 2)); err == nil {
			subnets = append(subnets, subnet)
		}
	}
	return subnets
}

// managementBits returns the length that a prefix needs in order to take an address from the management port.
func managementBits(live configdb.DB, subnets []netip.Prefix, address netip.Addr) (bits int) {
	for _, subnet := range subnets {
		if subnet.Contains(address) {
			bits = max(bits, subnet.Bits())
		}
	}
	for _, key := range live.Keys("MGMT_INTERFACE") {
		for route := range strings.SplitSeq(live[key]["forced_mgmt_routes@"], ",") { // a policy rule comes before any route
			if forced, _ := netip.ParsePrefix(route); forced.Contains(address) || route == address.String() {
				return address.BitLen() + 1
			}
		}
	}
	return bits
}

// AtRisk reports whether the controller is connected by routes that a change may change.
func (c Controller) AtRisk(live configdb.DB, changes []configdb.Change) bool {
	return c.sharesRoutes(live) && changesRoutes(changes) && c.Link.Link().Connected
}
