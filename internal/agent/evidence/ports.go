package evidence

import (
	"strconv"
	"strings"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
)

// frameOverhead is what orchagent adds to a port's MTU: the Ethernet header, a VLAN tag and the FCS.
const frameOverhead = 22

func (v *view) port(c configdb.Change) *Finding {
	name := configdb.Part(c.Key, 1)
	asic := v.object("PORT", v.id("PORT", name))
	var first *Finding
	for _, field := range c.Fields() {
		value := c.New[field]
		if value == "" {
			continue
		}
		if finding := v.applied("PORT_TABLE:"+name, field, value); finding != nil {
			return finding
		}
		if asic == nil {
			first = unnamed("PORT", name)
		} else {
			first = worst(first, v.portSetting(name, field, c.New, asic))
		}
	}
	if c.Differs("speed") || c.Differs("mtu") || c.Differs("admin_status") {
		first = worst(first, v.headroomOf(name))
	}
	return first
}

func (v *view) portSetting(name, field string, row, asic configdb.Fields) *Finding {
	// orchagent sets no attribute that the port has already, and what was never set is not in ASIC_DB.
	compare := func(attribute, wanted string) *Finding {
		attribute = "SAI_PORT_ATTR_" + attribute
		if asic[attribute] == "" {
			return unknown("ASIC_DB does not show its %s", field)
		}
		return differs(asic, attribute, wanted)
	}
	switch value := row[field]; {
	case field == "admin_status" && (value == "up") != (asic["SAI_PORT_ATTR_ADMIN_STATE"] == "true"):
		return differs(asic, "SAI_PORT_ATTR_ADMIN_STATE", strconv.FormatBool(value == "up"))
	case field == "speed" && (row["autoneg"] == "on" || asic["SAI_PORT_ATTR_SPEED"] == ""):
		return unknownIf(v.row(redisdb.State, "PORT_TABLE|"+name)["speed"] != value, "the link has not come up at "+value)
	case field == "speed":
		return compare("SPEED", value)
	case field == "mtu" && row["macsec"] != "":
		return unknown("MACsec adds to the MTU in ASIC_DB")
	case field == "mtu":
		return compare("MTU", strconv.Itoa(number(value)+frameOverhead))
	case field == "autoneg":
		return compare("AUTO_NEG_MODE", strconv.FormatBool(value == "on"))
	case field == "fec" && value == "auto":
		return compare("AUTO_NEG_FEC_MODE_OVERRIDE", "false")
	case field == "fec":
		return compare("FEC_MODE", "SAI_PORT_FEC_MODE_"+strings.ToUpper(value))
	}
	return nil
}
