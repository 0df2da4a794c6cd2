package ports

import (
	"strings"

	"ucentral-agent/configdb"
)

// use is what someone else's row does with a port or LAG, where SONiC's commands allow no other role beside it.
// They are in sonic-utilities: add_portchannel_member, add_subinterface and validate_mirror_session_config
// in config/main.py, and add_vlan_member in config/vlan.py.
type use struct {
	table string
	// links returns the ports and LAGs that a row uses.
	links func(key string, row configdb.Fields) []string
	// The roles that it rules out, besides membership of a LAG, which all do.
	noVLAN, noRouting bool
	// refusal takes the port and the row.
	refusal string
}

var exclusiveUses = []use{
	{
		table: "MIRROR_SESSION", links: listedIn("dst_port"), noVLAN: true, noRouting: true,
		refusal: "%s is the destination of %s, and such a port can have no other role; remove that session first, or leave the port out",
	},
	{
		table: "VLAN_SUB_INTERFACE", links: parentOfSubinterface, noVLAN: true,
		refusal: "%s has %s, which a LAG's member cannot, nor a VLAN's; remove it first",
	},
	{table: "ACL_TABLE", links: listedIn("ports"), refusal: "%s is bound to %s, and orchagent drops a table that names a LAG's member; unbind it first"},
	{table: "PBH_TABLE", links: listedIn("interface_list"), refusal: "%s is bound to %s, which a LAG's member cannot be; unbind it first"},
	{table: "PORT", links: withOwnTPID, refusal: "%s has a tpid other than 0x8100 in %s, which a LAG's member cannot; set it back first"},
}

// listedIn reads a field that may be a list.
func listedIn(field string) func(string, configdb.Fields) []string {
	return func(_ string, row configdb.Fields) []string { return split(row[field] + "," + row[field+"@"]) }
}

func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

func parentOfSubinterface(key string, _ configdb.Fields) []string {
	return []string{LinkUnder(configdb.Part(key, 1))}
}

// LinkUnder returns the port or LAG of a sub-interface, and any other name as it is. It also reads the short names Eth8.10 and Po1.10.
func LinkUnder(subinterface string) string {
	name, _, dotted := strings.Cut(subinterface, ".")
	for short, long := range map[string]string{"Eth": "Ethernet", "Po": configdb.LAGPrefix} {
		if rest, found := strings.CutPrefix(name, short); found && dotted && !strings.HasPrefix(name, long) {
			return long + rest
		}
	}
	return name
}

func withOwnTPID(key string, row configdb.Fields) []string {
	if row["tpid"] == "" || row["tpid"] == "0x8100" {
		return nil
	}
	return []string{configdb.Part(key, 1)}
}

// CheckExclusive refuses each role that someone else's use of the port rules out.
func (r *Roles) CheckExclusive(facts *configdb.Facts) {
	if len(r.byPort) == 0 {
		return
	}
	for _, u := range exclusiveUses {
		refused := map[string]bool{} // a sub-interface has a row for each address too
		for _, key := range facts.DB.Keys(u.table) {
			for _, link := range u.links(key, facts.DB[key]) {
				role, user := r.byPort[link], configdb.Key(u.table, configdb.Part(key, 1))
				if role != nil && !refused[link+user] && u.rulesOut(role, link, facts.DB) {
					refused[link+user] = true
					facts.Ports.Object(role.at, u.refusal, link, user)
				}
			}
		}
	}
}

func (u use) rulesOut(role *role, link string, db configdb.DB) bool {
	switch {
	case role.lag != "":
		return !db.Has(configdb.Key("PORTCHANNEL_MEMBER", role.lag, link))
	case role.routed:
		return u.noRouting
	}
	return u.noVLAN
}
