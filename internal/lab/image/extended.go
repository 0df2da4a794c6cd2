package image

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// The extended flavour has what vendors add to SONiC, under a model of the lab's own. No real image has this model.

func snoopingShapes() []shape {
	return []shape{
		{module: "lab-igmp-snooping", table: "CFG_L2MC_TABLE", keys: "vlan-name",
			leaves: "enabled querier fast-leave version query-interval last-member-query-interval query-max-response-time"},
		{module: "lab-igmp-snooping", table: "CFG_L2MC_STATIC_MEMBER_TABLE", keys: "vlan-name group-addr out-intf", leaves: "port"},
	}
}

// extend adds the snooping tables, and the fields that SONiC's daemons read, or are proposed to, but its models lack.
func extend(root string) error {
	for _, added := range []struct{ module, before, leaves string }{
		{"acl", "leaf PACKET_ACTION", "REDIRECT_ACTION"},
		{"bgp-global", "leaf advertise-all-vni", "advertise-ipv4-unicast"},
		{"hash", "leaf ecmp_hash_algorithm", "ecmp_hash_ipv4_rdma@ lag_hash_ipv4_rdma@"},
	} {
		path := ModelDir + "/sonic-" + added.module + ".yang"
		text, err := os.ReadFile(filepath.Join(root, path))
		if err != nil {
			return err
		}
		head, tail, found := strings.Cut(string(text), added.before)
		if !found {
			return fmt.Errorf("%s has no %s", path, added.before)
		}
		// The file can be a link to the reference, which must stay as it is.
		if err := os.Remove(filepath.Join(root, path)); err != nil {
			return err
		}
		if err := WriteFile(root, path, head+"// Added by ucentral-lab:\n"+leaves(added.leaves)+added.before+tail, 0o644); err != nil {
			return err
		}
	}
	return writeSkeletons(root, snoopingShapes())
}
