package document

import (
	"strings"

	"ucentral-agent/internal/bgp"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/ports"
	"ucentral-agent/internal/services"
)

func (t *Translation) addServices(root, fabric jsondoc.Value, addresses []ports.Gateway, facts *configdb.Facts) {
	standard := root.Get("services").Standard("ntp", "log")
	t.add(NTP, services.NTP(standard.Get("ntp"), facts)...)
	t.add(Log, services.Log(standard.Get("log"), facts)...)

	subnets := services.Subnets{}
	for _, address := range addresses {
		entry, _, _ := strings.Cut(address.At.Path(), ".")
		subnets[entry] = append(subnets[entry], address.Prefix)
	}
	frrcfgd := fabric.Get("bgp").Present() || bgp.Mode(facts.DB) != bgp.Bgpcfgd
	t.add(Routes, services.Routes(root.Get("globals"), root.Get("interfaces"), subnets, frrcfgd, facts)...)
}
