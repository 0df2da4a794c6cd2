package standin

import (
	"cmp"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/internal/lab/sonicdb"
)

// The bgp container's two managers.
const (
	ModeBgpcfgd = "bgpcfgd"
	ModeFrrcfgd = "frrcfgd"
)

// bgpManager is bgpcfgd or frrcfgd. Which one runs is decided when the container starts.
type bgpManager struct {
	*Record
	mode     string
	accepted sonicdb.Config // the rows that reached FRR
	boot     Routing        // what bgpcfgd renders only at start
	word     *regexp.Regexp
	release  int
	// withoutFPM says that zebra was started with no word of fpmsyncd.
	withoutFPM bool
	vnis       map[string]int // by VRF
	// stale has the fields of deleted peer groups, which frrcfgd takes to be still in FRR.
	stale map[string]row
	// delay is the route maps' timer, which outlasts the instance that set it.
	delay string
	// checksImports says that FRR does so, although the row that it booted with says otherwise.
	checksImports bool
}

// frrcfgdTables lists the tables in the order of the boot templates.
func frrcfgdTables() []string {
	return []string{
		"PREFIX_SET", "PREFIX", "COMMUNITY_SET", "ROUTE_MAP", "BGP_GLOBALS", "BGP_GLOBALS_AF", "BGP_PEER_GROUP", "BGP_PEER_GROUP_AF",
		"BGP_NEIGHBOR", "BGP_NEIGHBOR_AF", "BGP_GLOBALS_AF_NETWORK", "ROUTE_REDISTRIBUTE",
	}
}

func modeOf(config sonicdb.Config) string {
	if config["DEVICE_METADATA"]["localhost"]["frr_mgmt_framework_config"] == "true" {
		return ModeFrrcfgd
	}
	return ModeBgpcfgd
}

func newBGPManager(r *Record, mode string, release int, config sonicdb.Config) *bgpManager {
	m := &bgpManager{Record: r, mode: mode, release: release, vnis: map[string]int{}, stale: map[string]row{}, accepted: sonicdb.Config{}, word: regexp.MustCompile(`^[\w.:/|,-]*$`)}
	m.boot = Routing{ASN: asn(config["DEVICE_METADATA"]["localhost"]["bgp_asn"]), MultipathRelax: true, MaxPaths: 64}
	for _, key := range config.Keys("LOOPBACK_INTERFACE") {
		if prefix, err := netip.ParsePrefix(strings.TrimPrefix(key, "Loopback0|")); err == nil && prefix.Addr().Is4() {
			m.boot.RouterID, m.boot.Networks = prefix.Addr(), []netip.Prefix{prefix.Masked()}
		}
	}
	for _, key := range config.Keys("VLAN_INTERFACE") {
		_, address, _ := strings.Cut(key, "|")
		if prefix, err := netip.ParsePrefix(address); err == nil {
			m.boot.Networks = append(m.boot.Networks, prefix.Masked())
		}
	}
	// Before 202505 the unified template lacks zebra's lines for fpmsyncd, and before 202411 it cannot be rendered at all.
	unified := mode == ModeFrrcfgd && config["DEVICE_METADATA"]["localhost"]["docker_routing_config_mode"] == "unified"
	m.withoutFPM = unified && release <= 202411
	if unified && release < 202411 {
		r.Fault(FaultCrash, "docker_init.sh", "the unified template stops at a missing include, so there is no frr.conf")
		return m
	}
	// No template and no replay has a VRF's VNI.
	for _, table := range frrcfgdTables() {
		for _, key := range config.Keys(table) {
			m.deliver(task{table: table, key: key, row: config[table][key]})
		}
	}
	// The boot template can only turn the import check on, and frrcfgd replays the rows only in the unified mode.
	m.checksImports = !unified && m.accepted["BGP_GLOBALS"]["default"][importCheck] == "false"
	return m
}

const importCheck = "network_import_check"

func asn(text string) uint32 {
	n, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return 0
	}
	return uint32(n)
}

// deliver takes or drops a row for good: neither manager retries. It reports whether the row was one of the manager's.
func (m *bgpManager) deliver(t task) bool {
	switch {
	case m.mode == ModeBgpcfgd:
		if _, err := netip.ParseAddr(t.key); t.table != "BGP_NEIGHBOR" || err != nil {
			return false
		}
	case t.table == "VRF" && m.release >= 202411: // frrcfgd tells zebra, and FRR 10 takes a VNI only from mgmtd
		return false
	case t.table == "VRF" && m.word.MatchString(t.key):
		m.vnis[t.key] = number(t.row["vni"])
		maps.DeleteFunc(m.vnis, func(_ string, vni int) bool { return vni == 0 })
		return true
	case !slices.Contains(frrcfgdTables(), t.table):
		return false
	}
	if t.deleted() {
		m.remove(t.table, t.key)
		return true
	}
	if reason := m.refusal(t); reason != "" {
		m.Notice(t.name(), "dropped: %s", reason)
		return true
	}
	fields := maps.Clone(t.row)
	if running := m.accepted[t.table][t.key]["local_asn"]; t.table == "BGP_GLOBALS" && running != "" && running != fields["local_asn"] {
		m.Notice(t.name(), "local_asn cannot change: still %s", running)
		fields["local_asn"] = running
	}
	if earlier := m.accepted[t.table][t.key]; m.mode == ModeBgpcfgd && earlier != nil { // it takes no other update
		fields = maps.Clone(earlier)
		fields["admin_status"] = cmp.Or(t.row["admin_status"], earlier["admin_status"])
	}
	if fields["auth_password"] != "" {
		m.Notice(t.name(), `auth_password is dropped: frrcfgd adds the word "encrypted", which FRR refuses`)
	}
	const delay = "route_map_process_delay"
	if t.table == "BGP_GLOBALS" && fields[delay] != m.accepted[t.table][t.key][delay] {
		m.delay = fields[delay]
	}
	if t.table == "BGP_GLOBALS" && fields[importCheck] != m.accepted[t.table][t.key][importCheck] {
		m.checksImports = false
	}
	if t.table == "BGP_PEER_GROUP" {
		maps.DeleteFunc(m.stale[t.key], func(field, value string) bool { return fields[field] != value })
		maps.DeleteFunc(fields, func(field, _ string) bool { return m.stale[t.key][field] != "" })
	}
	m.accepted.Put(t.table, t.key, fields)
	return true
}

func (m *bgpManager) refusal(t task) string {
	// These go into FRR's command lines.
	for _, text := range []string{t.key, t.row["asn"], t.row["peer_type"], t.row["route_map_in@"], t.row["route_map_out@"], t.row["set_community_inline@"],
		t.row["prefix_list_in"], t.row["prefix_list_out"], t.row["call_route_map"], t.row["action"],
		t.row["match_community"], t.row["community_member@"], t.row["set_type"], t.row["policy"]} {
		if !m.word.MatchString(text) {
			return strconv.Quote(text) + " is not a word that FRR takes"
		}
	}
	owner := t.key
	for _, family := range families() {
		owner = strings.TrimSuffix(owner, "|"+family)
	}
	switch {
	case m.mode == ModeBgpcfgd || t.table == "ROUTE_MAP" || t.table == "PREFIX_SET" || t.table == "COMMUNITY_SET":
	case t.table == "PREFIX":
		if m.accepted["PREFIX_SET"][strings.Split(t.key, "|")[0]]["mode"] == "" {
			return "its prefix set does not exist yet, or has no mode"
		}
	case t.table == "BGP_GLOBALS":
		if asn(t.row["local_asn"]) == 0 {
			return "no local_asn"
		}
	case m.accepted["BGP_GLOBALS"][strings.Split(t.key, "|")[0]] == nil:
		return "no ASN is known yet"
	case t.table == "BGP_NEIGHBOR" && t.row["peer_group_name"] != "":
		if m.accepted["BGP_PEER_GROUP"]["default|"+t.row["peer_group_name"]] == nil {
			return "its peer group does not exist yet"
		}
	case t.table == "BGP_NEIGHBOR" && t.row["asn"] == "" && t.row["peer_type"] == "":
		return "no asn, peer_type or peer group"
	case strings.HasSuffix(t.table, "_AF") && t.table != "BGP_GLOBALS_AF":
		if m.accepted[strings.TrimSuffix(t.table, "_AF")][owner] == nil {
			return "its neighbour or group does not exist yet, or the family is not one of FRR's"
		}
	}
	return ""
}

// remove also forgets what FRR deletes along with the row, although CONFIG_DB may still hold it.
func (m *bgpManager) remove(table, key string) {
	if fields := m.accepted[table][key]; table == "BGP_PEER_GROUP" && fields != nil {
		maps.Insert(fields, maps.All(m.stale[key]))
		m.stale[key] = fields
	}
	delete(m.accepted[table], key)
	switch table {
	case "BGP_GLOBALS":
		for _, rows := range m.accepted {
			maps.DeleteFunc(rows, func(other string, _ row) bool { return strings.HasPrefix(other, key+"|") })
		}
	case "BGP_PEER_GROUP":
		for member, fields := range m.accepted["BGP_NEIGHBOR"] {
			if "default|"+fields["peer_group_name"] == key {
				m.remove("BGP_NEIGHBOR", member)
			}
		}
	}
	for _, family := range families() {
		delete(m.accepted[table+"_AF"], key+"|"+family)
	}
}

func families() []string { return []string{"ipv4_unicast", "ipv6_unicast", "l2vpn_evpn"} }

func optionalNumber(text string) *int {
	n, err := strconv.Atoi(text)
	if err != nil {
		return nil
	}
	return &n
}

func (m *bgpManager) routing() Routing {
	if m.mode == ModeBgpcfgd {
		routing := m.boot
		routing.Neighbors = m.peers("BGP_NEIGHBOR")
		return routing
	}
	globals := m.accepted["BGP_GLOBALS"]["default"]
	routing := Routing{
		ASN: asn(globals["local_asn"]), RequiresPolicy: true,
		MultipathRelax: globals["load_balance_mp_relax"] == "true", LogChanges: globals["log_nbr_state_changes"] == "true",
		GracefulShutdown: globals["graceful_shutdown"] == "true", DefaultIPv4: globals["default_ipv4_unicast"] == "true",
		GracefulRestart: globals["graceful_restart_enable"] == "true", PreservesForwarding: globals["gr_preserve_fw_state"] == "true",
		RestartTime:   optionalNumber(globals["gr_restart_time"]),
		RouteMapDelay: optionalNumber(m.delay), CoalesceTime: optionalNumber(globals["coalesce_time"]),
		MaxPaths:     number(m.accepted["BGP_GLOBALS_AF"]["default|ipv4_unicast"]["max_ebgp_paths"]),
		MaxIPv6Paths: number(m.accepted["BGP_GLOBALS_AF"]["default|ipv6_unicast"]["max_ebgp_paths"]), PrefixLists: m.prefixLists(),
		Redistribute:  m.accepted["ROUTE_REDISTRIBUTE"]["default|connected|bgp|ipv4"] != nil,
		AdvertiseVNIs: m.accepted["BGP_GLOBALS_AF"]["default|l2vpn_evpn"]["advertise-all-vni"] == "true",
		Groups:        m.peers("BGP_PEER_GROUP"), Neighbors: m.peers("BGP_NEIGHBOR"),
	}
	routing.RouterID, _ = netip.ParseAddr(globals["router_id"])
	routing.Networks, routing.Tenants, routing.VNIs = m.networks("default"), m.tenants(), maps.Clone(m.vnis)
	routing.NoImportCheck = globals[importCheck] == "false" && !m.checksImports
	routing.NetworkMaps, routing.CommunityLists = m.networkMaps(), m.communityLists()
	for _, key := range m.accepted.Keys("ROUTE_MAP") {
		name, sequence, _ := strings.Cut(key, "|")
		fields := m.accepted["ROUTE_MAP"][key]
		clause := Clause{
			Map: name, Sequence: number(sequence), Permit: fields["route_operation"] == "permit",
			LocalPref: optionalNumber(fields["set_local_pref"]), MED: optionalNumber(fields["set_med"]),
			MatchCommunity: fields["match_community"], Call: fields["call_route_map"], PrefersGlobal: fields["set_ipv6_next_hop_prefer_global"] == "true",
		}
		if prepended := asn(fields["set_asn"]); prepended != 0 {
			clause.Prepend = slices.Repeat([]uint32{prepended}, min(max(number(fields["set_repeat_asn"]), 1), 255))
		}
		if communities := fields["set_community_inline@"]; communities != "" {
			clause.Communities = strings.Split(communities, ",")
		}
		routing.RouteMaps = append(routing.RouteMaps, clause)
	}
	return routing
}

func (m *bgpManager) networkMaps() map[netip.Prefix]string {
	names := map[netip.Prefix]string{}
	for key, fields := range m.accepted["BGP_GLOBALS_AF_NETWORK"] {
		prefix, err := netip.ParsePrefix(strings.TrimPrefix(key, "default|ipv4_unicast|"))
		if err == nil && fields["policy"] != "" {
			names[prefix] = fields["policy"]
		}
	}
	return names
}

// communityLists makes one entry of all members, or one of each.
func (m *bgpManager) communityLists() (entries []string) {
	for _, name := range m.accepted.Keys("COMMUNITY_SET") {
		fields := m.accepted["COMMUNITY_SET"][name]
		members := strings.Split(fields["community_member@"], ",")
		if strings.EqualFold(fields["match_action"], "all") {
			members = []string{strings.Join(members, " ")}
		}
		for _, member := range members {
			entries = append(entries, "bgp community-list "+strings.ToLower(fields["set_type"])+" "+name+" permit "+member)
		}
	}
	return entries
}

// prefixLists reads keys with a sequence number and without.
func (m *bgpManager) prefixLists() (entries []string) {
	for _, key := range m.accepted.Keys("PREFIX") {
		parts := strings.Split(key, "|")
		if len(parts) < 3 {
			continue
		}
		prefix, err := netip.ParsePrefix(parts[len(parts)-2])
		if err != nil {
			continue
		}
		words := []string{map[bool]string{true: "ip", false: "ipv6"}[prefix.Addr().Is4()], "prefix-list", parts[0]}
		if len(parts) == 4 {
			words = append(words, "seq", parts[1])
		}
		words = append(words, cmp.Or(m.accepted["PREFIX"][key]["action"], "permit"), prefix.String())
		if shortest, longest, isRange := strings.Cut(parts[len(parts)-1], ".."); isRange {
			if number(shortest) > prefix.Bits() {
				words = append(words, "ge", shortest)
			}
			words = append(words, "le", longest)
		}
		entries = append(entries, strings.Join(words, " "))
	}
	return entries
}

func (m *bgpManager) family(fields row) Family {
	return Family{
		Active: m.activates(fields["admin_status"]), SoftInbound: fields["soft_reconfiguration_in"] == "true",
		MapIn: fields["route_map_in@"], MapOut: fields["route_map_out@"],
		ListIn: fields["prefix_list_in"], ListOut: fields["prefix_list_out"], MaxPrefixes: number(fields["max_prefix_limit"]),
	}
}

func (m *bgpManager) networks(vrf string) (networks []netip.Prefix) {
	for _, key := range m.accepted.Keys("BGP_GLOBALS_AF_NETWORK") {
		text := strings.TrimPrefix(strings.TrimPrefix(key, vrf+"|ipv4_unicast|"), vrf+"|ipv6_unicast|")
		if prefix, err := netip.ParsePrefix(text); err == nil {
			networks = append(networks, prefix)
		}
	}
	return networks
}

func (m *bgpManager) tenants() map[string]Tenant {
	tenants := map[string]Tenant{}
	for vrf, globals := range m.accepted["BGP_GLOBALS"] {
		if vrf == "default" {
			continue
		}
		tenant := Tenant{
			ASN: asn(globals["local_asn"]), MultipathRelax: globals["load_balance_mp_relax"] == "true", Networks: m.networks(vrf),
			AdvertiseSubnets: m.accepted["BGP_GLOBALS_AF"][vrf+"|l2vpn_evpn"]["advertise-ipv4-unicast"] == "true",
		}
		tenant.RouterID, _ = netip.ParseAddr(globals["router_id"])
		tenants[vrf] = tenant
	}
	return tenants
}

// activates reports whether frrcfgd takes an admin_status for on. Before 202505 it knew only true and false.
func (m *bgpManager) activates(status string) bool {
	return status == "true" || status == "up" && m.release > 202411
}

func (m *bgpManager) peers(table string) map[string]Peer {
	peers := map[string]Peer{}
	for key, fields := range m.accepted[table] {
		if m.mode == ModeFrrcfgd && !strings.HasPrefix(key, "default|") {
			continue
		}
		family := func(name string) Family { return m.family(m.accepted[table+"_AF"][key+"|"+name]) }
		peer := Peer{
			Group: fields["peer_group_name"], RemoteAS: cmp.Or(fields["asn"], fields["peer_type"]),
			Shutdown: fields["admin_status"] == "down" || fields["admin_status"] == "false",
			BFD:      fields["bfd"] == "true", ExtendedNextHop: fields["capability_ext_nexthop"] == "true",
			ConnectRetry: number(fields["conn_retry"]),
			Family:       family("ipv4_unicast"), IPv6: family("ipv6_unicast"), EVPN: family("l2vpn_evpn"),
		}
		if m.mode == ModeBgpcfgd {
			peer.IPv6.Active = strings.Contains(key, ":")
			peer.Active, peer.ConnectRetry = !peer.IPv6.Active, 10
		}
		if !strings.ContainsAny(fields["name"], "'?\n") {
			peer.Description = fields["name"]
		}
		if fields["keepalive"] != "" && fields["holdtime"] != "" {
			peer.Keepalive, peer.Hold = number(fields["keepalive"]), number(fields["holdtime"])
		}
		peers[strings.TrimPrefix(key, "default|")] = peer
	}
	return peers
}
