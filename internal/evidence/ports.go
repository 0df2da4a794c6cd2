package evidence

import (
	"context"
	"strings"

	"ucentral-agent/configdb"
)

// Lanes returns those of a port in ASIC_DB. It has none for a port that the ASIC started with.
func Lanes(port configdb.Fields) []string {
	_, list, found := strings.Cut(port["SAI_PORT_ATTR_HW_LANE_LIST"], ":")
	if !found {
		return nil
	}
	return strings.Split(list, ",")
}

// PortIDs returns the object id of each port, by its name.
func (o Observer) PortIDs(ctx context.Context) (map[string]string, error) {
	const key = "COUNTERS_PORT_NAME_MAP"
	rows, err := o.Databases.Rows(ctx, configdb.CountersDB, []string{key})
	return rows[key], err
}

// Ports returns the attributes of the ASIC's ports, by object id.
func (o Observer) Ports(ctx context.Context) (configdb.DB, error) {
	v := o.newView(ctx, Question{})
	ports := v.Objects("PORT")
	return ports, v.failed
}
