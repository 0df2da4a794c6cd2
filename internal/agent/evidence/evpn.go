package evidence

import (
	"slices"

	"ucentral-agent/internal/bgp/frr"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
)

// vlansOf returns where each of the ASIC's entries for a VNI leads. That of a layer-3 VNI names no VLAN.
func (v *view) vlansOf(vni string) []string {
	if v.mappedVNIs == nil {
		v.mappedVNIs = map[string][]string{}
		for _, entry := range v.objects("TUNNEL_MAP_ENTRY") {
			key := entry["SAI_TUNNEL_MAP_ENTRY_ATTR_VNI_ID_KEY"]
			v.mappedVNIs[key] = append(v.mappedVNIs[key], "Vlan"+entry["SAI_TUNNEL_MAP_ENTRY_ATTR_VLAN_ID_VALUE"])
		}
	}
	return v.mappedVNIs[vni]
}

func (v *view) vniMap(c configdb.Change) *Finding {
	switch finding := v.inApplDB(c); {
	case finding != nil:
		return finding
	case c.New == nil && slices.Contains(v.vlansOf(c.Old["vni"]), c.Old["vlan"]):
		return contradicted("ASIC_DB still maps VNI %s", c.Old["vni"])
	case c.New == nil:
		return nil
	case v.vlansOf(c.New["vni"]) == nil:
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
	case !v.Settled || v.SkipFRR:
		return nil
	}
	running, finding := v.frrConfig(false)
	if finding != nil {
		return finding
	}
	if !running.HasVNI(configdb.Part(c.Key, 1), c.New["vni"]) {
		return unknown("FRR's configuration does not give it the VNI %s yet", c.New["vni"])
	}
	return v.inZebra(c.New["vni"], "L3")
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
