package cli

import (
	"fmt"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/planes"
)

func showPins(out *printer, v api.PinsView) {
	if v.Problem == "" {
		out.Say("Each pinned route has its plane's next hop in the ASIC.")
	} else {
		out.Say("Not in force: %s", v.Problem)
	}
	for _, lease := range v.Placements {
		out.Say("Placed: %s", describeLease(lease))
	}
	var unpinned []string
	for _, address := range v.Unpinned {
		unpinned = append(unpinned, address.String())
	}
	if unpinned != nil {
		out.Say("Not in the document, and so not pinned: %s", configdb.Brief(unpinned))
	}
	var links, hosts [][]any
	for _, plane := range v.Planes {
		links = append(links, []any{plane.Plane, configdb.Brief(plane.Ports), plane.Routes, plane.InASIC})
	}
	for _, host := range v.Hosts {
		hosts = append(hosts, []any{host.Address, host.Plane, host.Static, map[bool]string{true: "yes", false: "no"}[host.Advertised]})
	}
	out.Paragraph("PLANE PORTS ROUTES IN-ASIC", links)
	out.Paragraph("HOST PLANE STATIC-PLANE ADVERTISED", hosts)
}

func describeLease(lease planes.Lease) string {
	return fmt.Sprintf("job %s, with %d of this leaf's NICs, until %s", lease.Job, lease.Hosts, deadline(lease.Expires))
}
