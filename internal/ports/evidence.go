package ports

import (
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
)

// frameOverhead is what orchagent adds to a port's MTU: the Ethernet header, a VLAN tag and the FCS.
const frameOverhead = 22

func checkPort(v *evidence.View, c configdb.Change) *evidence.Finding {
	name := configdb.Part(c.Key, 1)
	if c.New == nil {
		return checkPortRemoved(v, name)
	}
	asic := v.Object("PORT", v.ID("PORT", name))
	var first *evidence.Finding
	if c.Differs("lanes") {
		first = checkLanes(v, name, c.New["lanes"])
	}
	for _, field := range c.Fields() {
		value := c.New[field]
		if value == "" || field == "mode" {
			continue
		}
		// swss drops the @ of a list when it reads the row.
		if finding := v.Applied("PORT_TABLE:"+name, strings.TrimSuffix(field, "@"), value); finding != nil {
			return finding
		}
		if asic == nil {
			first = evidence.Worst(first, evidence.Unnamed("PORT", name))
		} else {
			first = evidence.Worst(first, portSetting(v, name, field, c.New, asic))
		}
	}
	return first
}

func portSetting(v *evidence.View, name, field string, row, asic configdb.Fields) *evidence.Finding {
	// orchagent sets no attribute that the port has already, and what was never set is not in ASIC_DB.
	compare := func(attribute, wanted string) *evidence.Finding {
		attribute = "SAI_PORT_ATTR_" + attribute
		if asic[attribute] == "" {
			return evidence.Unknown("ASIC_DB does not show its %s", field)
		}
		return evidence.Differs(asic, attribute, wanted)
	}
	switch value := row[field]; {
	case field == "admin_status" && (value == "up") != (asic["SAI_PORT_ATTR_ADMIN_STATE"] == "true"):
		return evidence.Differs(asic, "SAI_PORT_ATTR_ADMIN_STATE", strconv.FormatBool(value == "up"))
	case field == "speed" && (row["autoneg"] == "on" || asic["SAI_PORT_ATTR_SPEED"] == ""):
		return evidence.UnknownIf(v.Row(configdb.StateDB, "PORT_TABLE|"+name)["speed"] != value, "the link has not come up at "+value)
	case field == "speed":
		return compare("SPEED", value)
	case strings.HasPrefix(field, advertised):
		return compare("ADVERTISED_SPEED", saiList(speedList(value)))
	case field == "mtu" && row["macsec"] != "":
		return evidence.Unknown("MACsec adds to the MTU in ASIC_DB")
	case field == "mtu":
		return compare("MTU", strconv.Itoa(evidence.Number(value)+frameOverhead))
	case field == "autoneg":
		return compare("AUTO_NEG_MODE", strconv.FormatBool(value == "on"))
	case field == "fec" && value == "auto":
		return compare("AUTO_NEG_FEC_MODE_OVERRIDE", "false")
	case field == "fec":
		return compare("FEC_MODE", "SAI_PORT_FEC_MODE_"+strings.ToUpper(value))
	}
	return nil
}

// saiList is a list as ASIC_DB has it. The empty one stands for all speeds.
func saiList(speeds []int) string {
	if len(speeds) == 0 {
		return "0:null"
	}
	return strconv.Itoa(len(speeds)) + ":" + strings.ReplaceAll(listSpeeds(speeds), " ", "")
}
