package standin

import "net/netip"

// Linux is the switch's kernel.
type Linux interface {
	// Apply makes the devices and addresses match network.
	Apply(network Network) error
	// Observe returns the links and routes as they are now.
	Observe() (Observation, error)
	// Changed signals that Observe may give something new.
	Changed() <-chan struct{}
}

// FRR is the routing suite in the bgp container.
type FRR interface {
	// Start starts the daemons with no configuration.
	Start() error
	Stop()
	// Configure makes the running configuration match routing.
	Configure(routing Routing) error
}

// Network is what SONiC's managers want of Linux.
type Network struct {
	Hostname string
	Ports    map[string]Port
	VLANs    map[string]bool
	Routed   map[string][]netip.Prefix // router interfaces, with their addresses
	Tunnels  map[string]Tunnel         // by VLAN
	Snooping map[string]Snooping       // by VLAN
	Groups   map[Membership]bool
}

// Tunnel stretches a VLAN over VXLAN.
type Tunnel struct {
	VNI    int
	Source netip.Addr
}

// Snooping is a VLAN's IGMP snooping.
type Snooping struct {
	Querier, FastLeave                bool
	Version                           int
	QueryMs, ResponseMs, LastMemberMs int
}

// Membership is a port's static place in a multicast group.
type Membership struct {
	VLAN, Port string
	Group      netip.Addr
}

// Port is the Linux device of a front-panel port.
type Port struct {
	Up   bool
	MTU  int
	VLAN string // that it is an untagged member of
}

// Observation is what Linux does.
type Observation struct {
	Carrier map[string]bool
	Routes  map[netip.Prefix][]NextHop
}

// NextHop is one path of a route. A connected route has no address.
type NextHop struct {
	Address netip.Addr
	Device  string
	Weight  int
}

// Routing is what the bgp container's manager has told FRR. Without an ASN there is no BGP instance.
type Routing struct {
	ASN              uint32
	RouterID         netip.Addr
	RequiresPolicy   bool
	MultipathRelax   bool
	LogChanges       bool
	GracefulShutdown bool
	// DefaultIPv4 turns that family on for every group and neighbour.
	DefaultIPv4                          bool
	GracefulRestart, PreservesForwarding bool
	RestartTime                          *int
	RouteMapDelay                        *int
	CoalesceTime                         *int
	MaxPaths                             int // 0 leaves FRR's default
	MaxIPv6Paths                         int
	Redistribute                         bool
	AdvertiseVNIs                        bool
	Networks                             []netip.Prefix
	RouteMaps                            []Clause
	// NetworkMaps has the route map of each network that has one. Without the import check, a network needs no route.
	NetworkMaps   map[netip.Prefix]string
	NoImportCheck bool
	// PrefixLists and CommunityLists have their entries, as FRR's commands.
	PrefixLists, CommunityLists []string
	Groups                      map[string]Peer
	Neighbors                   map[string]Peer // by port or address
	// Tenants are the BGP instances of the other VRFs, and VNIs those VRFs' layer-3 VNIs in zebra.
	Tenants map[string]Tenant
	VNIs    map[string]int
}

// Tenant is the BGP instance of a VRF.
type Tenant struct {
	ASN              uint32
	RouterID         netip.Addr
	MultipathRelax   bool
	Networks         []netip.Prefix
	AdvertiseSubnets bool
}

// Clause is one entry of a route map.
type Clause struct {
	Map            string
	Sequence       int
	Permit         bool
	LocalPref      *int
	MED            *int
	Prepend        []uint32
	Communities    []string
	Call           string
	MatchCommunity string
	PrefersGlobal  bool
}

// Peer is a neighbour or a peer group.
type Peer struct {
	Group           string
	RemoteAS        string // a number, external or internal
	Description     string
	Shutdown        bool
	BFD             bool
	ExtendedNextHop bool
	Keepalive, Hold int
	ConnectRetry    int
	Family          // IPv4 unicast
	IPv6, EVPN      Family
}

// Family is a peer's part in an address family.
type Family struct {
	Active, SoftInbound bool
	MapIn, MapOut       string
	ListIn, ListOut     string
	MaxPrefixes         int
}
