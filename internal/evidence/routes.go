package evidence

import (
	"context"
	"encoding/json"
	"strings"

	"ucentral-agent/configdb"
)

// Route is an IPv4 or IPv6 entry of the ASIC's table.
type Route struct {
	router string // the virtual router's id
	target string // a next hop, a group of them, a router interface or the CPU's port
}

// Routes returns the ASIC's routes, by prefix.
func (v *View) Routes() map[string][]Route {
	if v.routeIndex == nil {
		v.routeIndex = map[string][]Route{}
		for key, attributes := range v.Objects("ROUTE_ENTRY") {
			var entry struct{ Dest, VR string }
			if json.Unmarshal([]byte(key), &entry) == nil {
				v.routeIndex[entry.Dest] = append(v.routeIndex[entry.Dest], Route{entry.VR, attributes["SAI_ROUTE_ENTRY_ATTR_NEXT_HOP_ID"]})
			}
		}
	}
	return v.routeIndex
}

// RouteReader returns what BGPRoutes does. Several checks can share one reading through it.
type RouteReader func() (map[string][]string, error)

// MissingRoutes returns a finding if BGP has chosen routes that the ASIC does not hold. Sessions prove nothing of that:
// zebra, fpmsyncd and orchagent lie between. The routes are counted, since listing them costs FRR seconds in a large fabric.
func (o Observer) MissingRoutes(ctx context.Context, inASIC RouteReader, received int) (*Finding, error) {
	chosen, err := o.Routing.InstalledBGPRoutes(ctx)
	if err == nil && chosen == 0 && received > 0 {
		return Unknown("BGP has received %d prefixes, and zebra has installed none", received), nil
	}
	if err != nil || chosen == 0 {
		return nil, err
	}
	routes, err := inASIC()
	held := len(routes)
	if err != nil || held >= chosen {
		return nil, err
	}
	finding := Unknown("BGP has chosen %d routes, and ASIC_DB has %d of them; see fpmsyncd and orchagent in the syslog", chosen, held)
	finding.Contradicted = held == 0 // a few can be on their way
	return finding, nil
}

// BGPRoutes returns the ports of each of the default VRF's IPv4 routes in the ASIC that leads to a neighbour, and is not static in config.
func (o Observer) BGPRoutes(ctx context.Context, config configdb.DB) (byPrefix map[string][]string, err error) {
	v := o.newView(ctx, Question{Config: config})
	err = v.settle(func() {
		byPrefix = map[string][]string{}
		router, ports := v.defaultRouter(), v.hopPorts()
		for prefix, routes := range v.Routes() {
			for _, route := range routes {
				if route.router == router && ports[route.target] != nil && !strings.Contains(prefix, ":") && !IsStatic(config, prefix) {
					byPrefix[prefix] = ports[route.target]
				}
			}
		}
	})
	return byPrefix, err
}

// IsStatic reports whether a CONFIG_DB has a static route to a prefix.
func IsStatic(config configdb.DB, prefix string) bool {
	return config.Has("STATIC_ROUTE|default|"+prefix) || config.Has("STATIC_ROUTE|"+prefix)
}

// defaultRouter returns the id of the default VRF, which is that of the ports with an unnumbered session, and of the loopback.
func (v *View) defaultRouter() string {
	for _, key := range v.Config.Keys("BGP_NEIGHBOR") {
		if port := configdb.PortOf(key); key == configdb.NeighborKey(port) {
			if routed := v.RouterInterfaces()[v.ID("PORT", port)]; routed != nil {
				return routed["SAI_ROUTER_INTERFACE_ATTR_VIRTUAL_ROUTER_ID"]
			}
		}
	}
	for _, key := range v.Config.Keys("LOOPBACK_INTERFACE") {
		if routes := v.Routes()[configdb.Part(key, 2)]; configdb.Part(key, 1) == "Loopback0" && len(routes) == 1 {
			return routes[0].router
		}
	}
	return ""
}
