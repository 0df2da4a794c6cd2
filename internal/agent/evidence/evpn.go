package evidence

import (
	"strings"

	"ucentral-agent/internal/bgp/frr"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
)

func applKey(key string) string {
	return strings.ReplaceAll(strings.Replace(key, "|", "_TABLE|", 1), "|", ":")
}

func (v *view) vniMap(c configdb.Change) *Finding {
	finding, inASIC := v.presence(c, redisdb.Appl, applKey(c.Key)), false
	for _, entry := range v.objects("TUNNEL_MAP_ENTRY") {
		vni := entry["SAI_TUNNEL_MAP_ENTRY_ATTR_VNI_ID_KEY"]
		if c.New != nil { // the entry of a layer-3 VNI leads to its VRF, not to the VLAN
			inASIC = inASIC || vni == c.New["vni"]
		} else {
			inASIC = inASIC || (vni == c.Old["vni"] && "Vlan"+entry["SAI_TUNNEL_MAP_ENTRY_ATTR_VLAN_ID_VALUE"] == c.Old["vlan"])
		}
	}
	switch {
	case finding != nil:
		return finding
	case c.New == nil && inASIC:
		return contradicted("ASIC_DB still maps VNI %s", c.Old["vni"])
	case c.New == nil:
		return nil
	case !inASIC:
		return contradicted("ASIC_DB has no tunnel map entry for VNI %s", c.New["vni"])
	}
	return v.inZebra(c.New["vni"], "")
}

func (v *view) vrf(c configdb.Change) *Finding {
	finding := v.presence(c, redisdb.State, "VRF_OBJECT_TABLE|"+configdb.Part(c.Key, 1))
	switch vni, applied := c.New["vni"], v.row(redisdb.Appl, applKey(c.Key))["vni"]; {
	case finding != nil || vni == "":
		return finding
	case applied != vni:
		return contradicted("APPL_DB has vni %q, not %q", applied, vni)
	case vni == "0":
		return nil
	default:
		return v.inZebra(vni, "L3")
	}
}

// inZebra looks for a VNI in FRR, which learns of it from Linux in its own time.
func (v *view) inZebra(vni, kind string) *Finding {
	if !v.Settled || v.SkipFRR {
		return nil
	}
	if v.vnis == nil {
		v.vnis, v.vnisErr = frr.Client{Host: v.Host}.VNIs(v.ctx)
	}
	switch found := v.vnis[vni]; {
	case v.vnisErr != nil:
		return unknown("%v", v.vnisErr)
	case found == "":
		return unknown("FRR does not list VNI %s", vni)
	case kind != "" && found != kind:
		return unknown("FRR takes VNI %s for %s, not %s", vni, found, kind)
	}
	return nil
}
