package doctor

import (
	"context"
	"strings"

	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/bfd"
	"ucentral-agent/internal/bgpcfgd"
	"ucentral-agent/internal/firewall"
	"ucentral-agent/internal/frr"
)

// stoppedDaemon returns an error if one of FRR's that CONFIG_DB needs is dead.
func (v *visit) stoppedDaemon(ctx context.Context) error {
	needed := []string{frr.BGPD, frr.Zebra}
	if bgp.ReadsRows(bgp.Mode(v.config)) && len(bfd.Sessions(v.config)) > 0 {
		needed = append(needed, frr.BFDD)
	}
	if len(v.config.Keys("STATIC_ROUTE")) > 0 {
		needed = append(needed, frr.Staticd)
	}
	running, _ := frr.Client{Host: v.host}.Daemons(ctx) // the next question says so if FRR does not answer
	if stopped := running.Stopped(needed...); stopped != nil {
		return stopped[0]
	}
	return nil
}

func (v *visit) checkFirewall(context.Context) Check {
	chain := firewall.Read(v.config, v.host.Version().Number())
	for _, port := range bfd.Sessions(v.config) {
		if cause := chain.DropsBFD(port); cause != "" {
			return failed(port+": "+cause, firewall.AdmitBFD)
		}
	}
	if v.settings == nil {
		return skipped("needs the settings")
	}
	if v.settings.INT.Enabled() {
		if cause := chain.DropsINT(v.settings.INT.Endpoints()); cause != "" {
			return warning(cause, firewall.AdmitINT)
		}
	}
	return ok("SONiC's rules drop no BFD or INT that is configured")
}

// checkBGPRows looks for rows that show one thing and do another.
func (v *visit) checkBGPRows(context.Context) Check {
	if ignored := bgpcfgd.Features(v.config); bgp.Mode(v.config) != bgp.Bgpcfgd && len(ignored) > 0 {
		return warning(ignored[0].Rows()+" has no effect, since only bgpcfgd has "+ignored[0].Name, "remove it")
	}
	var unmodelled []string
	for _, table := range []string{"BGP_PEER_GROUP_AF", "BGP_NEIGHBOR_AF"} {
		for _, key := range v.config.Keys(table) {
			if v.config[key]["admin_status"] == "true" {
				unmodelled = append(unmodelled, key)
			}
		}
	}
	if unmodelled == nil {
		return ok("none is ignored by the running manager, or breaks the YANG model by its admin_status")
	}
	fix := "push the document again; plan says so if the value must stay"
	if strings.Contains(strings.Join(unmodelled, " "), "l2vpn_evpn") {
		fix = "install 202505 or later, where EVPN takes up, and push the document again"
	}
	return warning(configdb.Brief(unmodelled)+" has admin_status true, which the YANG model forbids, so `config interface breakout` and `config apply-patch` fail", fix)
}
