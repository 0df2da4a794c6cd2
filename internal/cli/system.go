package cli

import (
	"cmp"
	"fmt"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/telemetry"
)

const unknown = "unknown"

func orUnknown(text string) string { return cmp.Or(text, unknown) }

func reading(format string, g telemetry.Gauge) string { return orUnknown(measured(format, g)) }

func gibibytes(bytes float64) string { return fmt.Sprintf("%.1f GiB", bytes/(1<<30)) }

func showSystem(out *printer, s api.SystemView) {
	out.Table("", [][]any{
		{"Host name", orUnknown(s.Hostname)}, {"Platform", orUnknown(s.Platform)}, {"HwSKU", orUnknown(s.HwSKU)}, {"ASIC", orUnknown(s.ASIC)},
		{"Image", orUnknown(s.Image)}, {"Agent", s.Agent},
		{"Uptime", describeUptime(s.Uptime)}, {"CPU", describeCPU(s.Host)}, {"Memory", describeMemory(s.Host)},
	})
	showDisks(out, s.Disks)
	showChassis(out, s.Chassis)
	showASICTables(out, s.ASICTables)
	if len(s.Unknown) > 0 {
		out.Say("\nUnknown:")
	}
	for _, what := range s.Unknown {
		out.wrap("   - ", what)
	}
}

func describeUptime(seconds telemetry.Gauge) string {
	if !seconds.Valid {
		return unknown
	}
	const day = 24 * time.Hour
	up := time.Duration(seconds.Value) * time.Second
	return fmt.Sprintf("%dd %dh %dm", up/day, up%day/time.Hour, up%time.Hour/time.Minute)
}

func describeCPU(host telemetry.Host) string {
	text := unknown
	if len(host.CPU) > 0 {
		text = fmt.Sprintf("%.0f%% busy, %d cores", 100*host.CPU[0], len(host.CPU)-1)
	}
	if len(host.Load) == 3 {
		text += fmt.Sprintf("; load %.2f, %.2f, %.2f", host.Load[0], host.Load[1], host.Load[2])
	}
	return text
}

func describeMemory(host telemetry.Host) string {
	if !host.MemoryTotal.Valid || !host.MemoryAvailable.Valid {
		return unknown
	}
	return gibibytes(host.MemoryAvailable.Value) + " of " + gibibytes(host.MemoryTotal.Value) + " available"
}

// fullness is the share in use, of what is used or can be.
func fullness(used, available uint64) string {
	if used+available == 0 {
		return ""
	}
	return percentage(telemetry.Known(float64(used) / float64(used+available)))
}

func showDisks(out *printer, disks []api.Disk) {
	var rows [][]any
	for _, d := range disks {
		name := d.Path
		if d.ReadOnly {
			name += " (read-only)"
		}
		rows = append(rows, []any{name, gibibytes(float64(d.Total)), gibibytes(float64(d.Available)), fullness(d.Used, d.Available)})
	}
	out.Paragraph("DISK SIZE AVAILABLE FULL", rows)
}

func showChassis(out *printer, chassis telemetry.Chassis) {
	var fans, supplies, sensors [][]any
	for _, f := range chassis.Fans {
		fans = append(fans, []any{f.Name, orUnknown(string(f.Condition)), reading("%.0f%%", f.Speed), reading("%.0f%%", f.Target)})
	}
	for _, p := range chassis.PSUs {
		supplies = append(supplies, []any{
			p.Name, orUnknown(string(p.Condition)), reading("%.0f", p.Power), reading("%.1f", p.Voltage), reading("%.1f", p.Current),
		})
	}
	for _, s := range chassis.Sensors {
		sensors = append(sensors, []any{s.Name, reading("%.1f", s.Temperature), reading("%.1f", s.High), reading("%.1f", s.Critical)})
	}
	out.Paragraph("FAN STATE SPEED TARGET", fans)
	out.Paragraph("POWER-SUPPLY STATE WATTS VOLTS AMPERES", supplies)
	out.Paragraph("SENSOR TEMP-C HIGH-C CRITICAL-C", sensors)
}

func showASICTables(out *printer, tables []api.ASICTable) {
	var rows [][]any
	for _, t := range tables {
		full := unknown
		if t.Used != nil && t.Available != nil {
			full = fullness(*t.Used, *t.Available)
		}
		rows = append(rows, []any{t.Name, orUnknown(fmt.Sprint(optional(t.Used))), orUnknown(fmt.Sprint(optional(t.Available))), full})
	}
	out.Paragraph("ASIC-TABLE USED AVAILABLE FULL", rows)
}
