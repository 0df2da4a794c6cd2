package collect

import (
	"cmp"
	"context"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/telemetry"
)

const (
	fanTable     = "FAN_INFO|"
	psuTable     = "PSU_INFO|"
	sensorTable  = "TEMPERATURE_INFO|"
	serviceTable = "ALL_SERVICE_STATUS|"
	featureTable = "FEATURE|"
)

// parts remembers the names found in STATE_DB, which is scanned again when its size changes.
type parts struct {
	stateKeys int
	scanned   time.Time
	names     map[string][]string
}

func (c *Collector) readStatus(ctx context.Context, now time.Time) error {
	if err := c.readPolling(ctx); err != nil {
		return err
	}
	if err := c.readLinks(ctx, now); err != nil {
		return err
	}
	size, err := c.reader.Size(ctx, configdb.StateDB)
	if err != nil {
		return err
	}
	if c.parts.stateKeys < 0 || size != c.parts.stateKeys && now.Sub(c.parts.scanned) >= modulesInterval {
		names, err := listTables(ctx, c.reader, configdb.StateDB, fanTable, psuTable, sensorTable, serviceTable, featureTable)
		if err != nil {
			return err
		}
		c.parts = parts{stateKeys: size, scanned: now, names: names}
	}
	if err := c.readChassis(ctx); err != nil {
		return err
	}
	return c.readServices(ctx)
}

// readPolling prefers what syncd uses to what was configured.
func (c *Collector) readPolling(ctx context.Context) error {
	var configKeys, syncdNames []string
	for group := range telemetry.FirstDetail {
		configKeys, syncdNames = append(configKeys, group.Info().ConfigKey), append(syncdNames, group.Info().SyncdName)
	}
	const interval, status = "POLL_INTERVAL", "FLEX_COUNTER_STATUS"
	configured, err := readRows(ctx, c.reader, configdb.ConfigDB, "FLEX_COUNTER_TABLE|", configKeys, interval, status)
	if err != nil {
		return err
	}
	used, err := readRows(ctx, c.reader, configdb.FlexCounterDB, "FLEX_COUNTER_GROUP_TABLE:", syncdNames, interval, status)
	if err != nil {
		return err
	}
	for group := range telemetry.FirstDetail {
		p, millis := &c.pacers[group], cmp.Or(used[group].whole(interval), configured[group].whole(interval))
		p.interval = cmp.Or(time.Duration(millis)*time.Millisecond, group.Info().Interval)
		disabled := cmp.Or(used[group].text(status), configured[group].text(status)) == "disable"
		if p.disabled && !disabled {
			*p = pacer{interval: p.interval}
			c.working.Tables[group].Values = nil // what grew while nobody polled is not news
		}
		p.disabled = disabled
	}
	return nil
}

// eachPart calls add for the rows of a STATE_DB table.
func (c *Collector) eachPart(ctx context.Context, table string, fields []string, add func(name string, r row)) error {
	names := c.parts.names[table]
	rows, err := readRows(ctx, c.reader, configdb.StateDB, table, names, fields...)
	for i, r := range rows {
		if r.exists() {
			add(names[i], r)
		}
	}
	return err
}

func (c *Collector) readChassis(ctx context.Context) error {
	var chassis telemetry.Chassis
	fields := []string{"presence", "status", "speed", "speed_target"}
	if err := c.eachPart(ctx, fanTable, fields, func(name string, r row) {
		chassis.Fans = append(chassis.Fans, telemetry.Fan{Name: name, Condition: condition(r), Speed: r.gauge("speed"), Target: r.gauge("speed_target")})
	}); err != nil {
		return err
	}
	fields = []string{"presence", "status", "voltage", "current", "power", "temp"}
	if err := c.eachPart(ctx, psuTable, fields, func(name string, r row) {
		chassis.PSUs = append(chassis.PSUs, telemetry.PSU{
			Name: name, Condition: condition(r),
			Voltage: r.gauge("voltage"), Current: r.gauge("current"), Power: r.gauge("power"), Temperature: r.gauge("temp"),
		})
	}); err != nil {
		return err
	}
	fields = []string{"temperature", "high_threshold", "critical_high_threshold"}
	if err := c.eachPart(ctx, sensorTable, fields, func(name string, r row) {
		chassis.Sensors = append(chassis.Sensors, telemetry.Sensor{
			Name: name, Temperature: r.gauge("temperature"), High: r.gauge("high_threshold"), Critical: r.gauge("critical_high_threshold"),
		})
	}); err != nil {
		return err
	}
	c.working.Chassis = chassis
	return nil
}

func condition(r row) telemetry.Condition {
	switch {
	case r.is("presence", "false"):
		return telemetry.Missing
	case r.is("status", "false"):
		return telemetry.Failed
	case r.is("status", "true"):
		return telemetry.Working
	}
	return ""
}
