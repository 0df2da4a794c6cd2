package collect

import (
	"context"
	"math"
	"strconv"
	"strings"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/telemetry"
)

const opticLanes = 8

func (c *Collector) readModules(ctx context.Context, _ time.Time) error {
	if err := c.readOptics(ctx); err != nil {
		return err
	}
	const lldp = "lldp_rem_"
	names := c.objects.portNames
	rows, err := readRows(ctx, c.reader, configdb.ApplDB, "LLDP_ENTRY_TABLE:", names,
		lldp+"sys_name", lldp+"sys_desc", lldp+"chassis_id", lldp+"port_id", lldp+"port_desc", lldp+"man_addr")
	if err != nil {
		return err
	}
	neighbors := map[string]telemetry.Neighbor{}
	for i, r := range rows {
		if r.exists() {
			neighbors[names[i]] = telemetry.Neighbor{
				System: r.text(lldp + "sys_name"), Description: r.text(lldp + "sys_desc"), ChassisID: r.text(lldp + "chassis_id"),
				PortID: r.text(lldp + "port_id"), PortDescription: r.text(lldp + "port_desc"),
				Addresses: strings.FieldsFunc(r.text(lldp+"man_addr"), func(c rune) bool { return c == ',' }),
			}
		}
	}
	c.working.Neighbors = neighbors
	return nil
}

func (c *Collector) readOptics(ctx context.Context) error {
	names := c.objects.portNames
	info, err := readRows(ctx, c.reader, configdb.StateDB, "TRANSCEIVER_INFO|", names, "type", "manufacturer", "model", "serial", "vendor_rev",
		"host_lane_count", "media_lane_count")
	if err != nil {
		return err
	}
	var laneFields, limitFields []string
	for lane := 1; lane <= opticLanes; lane++ {
		n := strconv.Itoa(lane)
		laneFields = append(laneFields, "rx"+n+"power", "tx"+n+"power", "tx"+n+"bias")
	}
	for _, what := range []string{"temp", "vcc", "rxpower", "txpower", "txbias"} {
		limitFields = append(limitFields, what+"lowalarm", what+"lowwarning", what+"highwarning", what+"highalarm")
	}
	sensors, err := readRows(ctx, c.reader, configdb.StateDB, "TRANSCEIVER_DOM_SENSOR|", names, append(laneFields, "temperature", "voltage")...)
	if err != nil {
		return err
	}
	thresholds, err := readRows(ctx, c.reader, configdb.StateDB, "TRANSCEIVER_DOM_THRESHOLD|", names, limitFields...)
	if err != nil {
		return err
	}
	optics := map[string]*telemetry.Optic{}
	for i, leg := range c.objects.legs {
		// From 202505 on, xcvrd writes a module's readings under its first port only (dom_mgr.py).
		ofModule := func(rows []row) row {
			if rows[i].exists() {
				return rows[i]
			}
			return rows[leg.first]
		}
		id, dom, t := ofModule(info), ofModule(sensors), ofModule(thresholds)
		if !id.exists() {
			continue
		}
		optic := &telemetry.Optic{
			Type: id.text("type"), Vendor: id.text("manufacturer"), Model: id.text("model"), Serial: id.text("serial"), Revision: id.text("vendor_rev"),
			Temperature: dom.gauge("temperature"), Voltage: dom.gauge("voltage"),
			Limits: telemetry.OpticsLimits{
				Temperature: limits(t, "temp"), Voltage: limits(t, "vcc"),
				RxPower: limits(t, "rxpower"), TxPower: limits(t, "txpower"), TxBias: limits(t, "txbias"),
			},
		}
		for n := range opticLanes {
			f := laneFields[3*n:]
			lane := telemetry.OpticLane{Number: n + 1, RxPower: dom.power(f[0]), TxPower: dom.power(f[1]), TxBias: dom.gauge(f[2])}
			lane.NoLight = math.IsInf(lane.RxPower.Value, -1)
			if lane.RxPower.Valid || lane.TxPower.Valid || lane.TxBias.Valid {
				optic.Lanes = append(optic.Lanes, lane)
			}
		}
		optic.Lanes = leg.own(optic.Lanes, id.whole("host_lane_count"), id.whole("media_lane_count"))
		if leg.shared {
			optic.SharedFrom = names[leg.first]
		}
		optics[names[i]] = optic
	}
	c.working.Optics = optics
	return nil
}

func limits(r row, what string) telemetry.Limits {
	l := telemetry.Limits{
		LowAlarm: r.gauge(what + "lowalarm"), LowWarning: r.gauge(what + "lowwarning"),
		HighWarning: r.gauge(what + "highwarning"), HighAlarm: r.gauge(what + "highalarm"),
	}
	if l.LowAlarm == l.HighAlarm && l.LowWarning == l.HighWarning {
		return telemetry.Limits{} // a blank EEPROM page: no value could lie between them
	}
	return l
}
