package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
)

func showPTP(out *printer, v api.PTPView) {
	showSection(out, v.Section)
	if v.PTP == nil || v.Problem != "" {
		showDrivers(out, v.Drivers)
		return
	}
	grandmaster, offset := "none", measured("%.0f ns", v.Offset)
	if v.Grandmaster != "" {
		grandmaster = fmt.Sprintf("%s, class %.0f, steps removed %.0f", v.Grandmaster, v.GrandmasterClass.Value, v.Steps.Value)
	}
	if offset != "" {
		offset += measured(" (limit %.0f ns)", v.OffsetLimit)
	}
	out.Say("")
	out.Table("", [][]any{
		{"Clock", fmt.Sprintf("%s, %s, %s profile, domain %d", v.Identity, v.Role, v.Profile, v.Domain)},
		{"Time stamps", v.Timestamping},
		{"Grandmaster", grandmaster},
		{"Offset", offset},
		{"Path delay", measured("%.0f ns", v.PathDelay)},
		{"Daemons", strings.Join(v.Daemons, ", ")},
	})
	var rows [][]any
	for _, port := range v.Ports {
		rows = append(rows, []any{port.Name, port.State, v.Drivers[port.Name]})
	}
	out.Paragraph("PORT STATE DRIVER-OFFERS", rows)
}

func showDrivers(out *printer, drivers map[string]string) {
	ports := map[string][]string{}
	for _, name := range slices.SortedFunc(maps.Keys(drivers), configdb.CompareNames) {
		ports[drivers[name]] = append(ports[drivers[name]], name)
	}
	var rows [][]any
	for _, offer := range slices.Sorted(maps.Keys(ports)) {
		rows = append(rows, []any{portSpan(ports[offer]), offer})
	}
	out.Paragraph("PORTS DRIVER-OFFERS", rows)
}
