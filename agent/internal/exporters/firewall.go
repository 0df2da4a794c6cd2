package exporters

import (
	"context"
	"errors"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/internal/firewall"
)

// The firewall is worked out soon after each commit, and otherwise seldom.
const firewallTick, firewallPause = 5 * time.Second, time.Minute

// watchFirewall keeps an alarm while SONiC's rules drop INT reports. Reports that arrive prove that something else admits them.
func (e Ports) watchFirewall(ctx context.Context) {
	var looked time.Time
	var heard uint64
	committed := e.Status.Snapshot().State
	for wait.Sleep(ctx, firewallTick) {
		state := e.Status.Snapshot().State
		if state == committed && time.Since(looked) < firewallPause {
			continue
		}
		live, err := e.Status.Databases.ReadConfig(ctx)
		if err != nil {
			continue
		}
		committed, looked = state, time.Now()
		earlier := heard
		heard = e.INT.Datagrams()
		cause := firewall.Read(live, e.Host.Version().Number()).DropsINT(e.Settings.INT.Endpoints())
		if cause == "" || heard > earlier {
			e.Status.Alarms.Set(alarms.INTBlocked, nil)
		} else {
			e.Status.Alarms.Set(alarms.INTBlocked, errors.New(cause+"; "+firewall.AdmitINT))
		}
	}
}
