package bgp

import (
	"cmp"
	"slices"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
)

// vlansOf returns where each of the ASIC's entries for a VNI leads. That of a layer-3 VNI names no VLAN.
func vlansOf(v *evidence.View, vni string) []string {
	return evidence.Once(v, "VLANs by VNI", func() map[string][]string {
		mapped := map[string][]string{}
		for _, entry := range v.Objects("TUNNEL_MAP_ENTRY") {
			key := entry["SAI_TUNNEL_MAP_ENTRY_ATTR_VNI_ID_KEY"]
			mapped[key] = append(mapped[key], "Vlan"+entry["SAI_TUNNEL_MAP_ENTRY_ATTR_VLAN_ID_VALUE"])
		}
		return mapped
	})[vni]
}

func checkVNIMap(v *evidence.View, c configdb.Change) *evidence.Finding {
	switch finding := checkInApplDB(v, c); {
	case finding != nil:
		return finding
	case c.New == nil && slices.Contains(vlansOf(v, c.Old["vni"]), c.Old["vlan"]):
		return evidence.Contradicted("ASIC_DB still maps VNI %s", c.Old["vni"])
	case c.New == nil:
		return nil
	case vlansOf(v, c.New["vni"]) == nil:
		return evidence.Contradicted("ASIC_DB has no tunnel map entry for VNI %s", c.New["vni"])
	}
	return inZebra(v, c.New["vni"], "")
}

func checkVRF(v *evidence.View, c configdb.Change) *evidence.Finding {
	finding := v.Presence(c, configdb.StateDB, "VRF_OBJECT_TABLE|"+configdb.Part(c.Key, 1))
	switch vni, applied := c.New["vni"], v.Row(configdb.ApplDB, evidence.ApplKey(c.Key))["vni"]; {
	case finding != nil || vni == "":
		return finding
	case applied != vni:
		return evidence.Contradicted("APPL_DB has vni %q, not %q", applied, vni)
	case vni == "0":
		return nil
	case !v.Settled || v.SkipFRR:
		return nil
	}
	running, finding := v.FRRConfig(false)
	if finding != nil {
		return finding
	}
	if !running.HasVNI(configdb.Part(c.Key, 1), c.New["vni"]) {
		return evidence.Unknown("FRR's configuration does not give it the VNI %s yet", c.New["vni"])
	}
	return inZebra(v, c.New["vni"], "L3")
}

// inZebra looks for a VNI in FRR, which learns of it from Linux in its own time.
func inZebra(v *evidence.View, vni, kind string) *evidence.Finding {
	if !v.Settled || v.SkipFRR {
		return nil
	}
	vnis, err := v.VNIs()
	switch found := vnis[vni]; {
	case err != nil:
		return &evidence.Finding{Reason: err.Error(), Unanswered: true}
	case found == "":
		return evidence.Unknown("FRR does not list VNI %s", vni)
	case kind != "" && found != kind:
		return evidence.Unknown("FRR takes VNI %s for %s, not %s", vni, found, kind)
	}
	return nil
}

// checkInApplDB is for the rows that a manager passes on unchanged.
func checkInApplDB(v *evidence.View, c configdb.Change) *evidence.Finding {
	first := v.Presence(c, configdb.ApplDB, evidence.ApplKey(c.Key))
	for _, field := range c.Fields() {
		first = cmp.Or(first, v.Applied(evidence.ApplKey(c.Key), field, c.New[field]))
	}
	return first
}
