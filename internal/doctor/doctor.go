// Package doctor checks what the agent needs of a switch, and names each fix. It needs no daemon, and changes nothing.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/configdb/redisdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/settings"
	"ucentral-agent/internal/sonic"
)

// The results of a check.
const (
	OK      = "ok"
	Warning = "warning"
	Failed  = "failed"
	Skipped = "skipped"
)

// patience bounds each check, so that one that hangs leaves time for the others.
const patience = 10 * time.Second

// Check is the result of one check. Its name is stable.
type Check struct {
	Name   string `json:"name"`
	Result string `json:"result"`
	Detail string `json:"detail"`
	// Fix is absent where Detail names it.
	Fix string `json:"fix,omitempty"`
}

// Report is all checks.
type Report struct {
	Healthy bool    `json:"healthy"`
	Checks  []Check `json:"checks"`
}

func ok(format string, args ...any) Check {
	return Check{Result: OK, Detail: fmt.Sprintf(format, args...)}
}

func warning(detail, fix string) Check { return Check{Result: Warning, Detail: detail, Fix: fix} }
func failed(detail, fix string) Check  { return Check{Result: Failed, Detail: detail, Fix: fix} }
func skipped(why string) Check         { return Check{Result: Skipped, Detail: why} }

// visit holds what earlier checks found for later ones. A field is nil if its check could not read it.
type visit struct {
	host     sonic.Host
	redis    *redisdb.Conn
	settings *settings.Settings
	status   *api.Status
	config   configdb.DB
}

// Examine runs every check.
func Examine(ctx context.Context, host sonic.Host) Report {
	v := &visit{host: host, redis: redisdb.Open(string(host))}
	defer v.redis.Close()
	var report Report
	run := func(name string, examine func(context.Context) Check) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		check := examine(ctx)
		check.Name = name
		report.Checks = append(report.Checks, check)
	}
	run("settings", v.checkSettings)
	run("daemon", v.checkDaemon)
	run("redis", v.checkRedis)
	run("disk", v.checkDisk)

	withConfig, withServer := needs(v.config != nil, "Redis"), needs(v.settings != nil && v.settings.Server != "", "a server in the settings")
	run("feature", withConfig(v.checkFeature))
	run("image", withConfig(v.checkImage))
	run("buffer-model", withConfig(v.checkBuffers))
	run("lossless", needs(v.status != nil, "the daemon")(v.checkLossless))
	run("frr-mode", withConfig(v.checkFRR))
	run("bgp-rows", withConfig(v.checkBGPRows))
	run("firewall", withConfig(v.checkFirewall))
	run("clock", v.checkClock)
	run("ptp", needs(v.status != nil, "the daemon")(v.checkPTP))
	run("certificate", withServer(v.checkCertificate))
	run("vrf", withServer(v.checkVRF))
	run("controller", withServer(v.checkController))
	report.Healthy = !slices.ContainsFunc(report.Checks, func(c Check) bool { return c.Result == Failed })
	return report
}

type examination = func(context.Context) Check

// needs skips the checks that lack something, so that one cause fails one check.
func needs(present bool, what string) func(examination) examination {
	return func(examine examination) examination {
		if present {
			return examine
		}
		return func(context.Context) Check { return skipped("needs " + what) }
	}
}

func (v *visit) checkSettings(context.Context) Check {
	loaded, err := settings.Load(v.host)
	if err != nil {
		return failed(err.Error(), "correct the file; the daemon does not start with it")
	}
	v.settings = &loaded
	if loaded.Server == "" {
		return warning("no server is set, so the agent is standalone", "sudo config ucentral-client server ADDRESS")
	}
	return ok("the server is %s", loaded.Server)
}

func (v *visit) checkDaemon(ctx context.Context) Check {
	status, err := api.Call[api.Status](ctx, v.host, "status", api.Order{})
	if err != nil {
		return failed(err.Error(), "sudo config feature state ucentral enabled; if it is enabled, see journalctl -u ucentral")
	}
	v.status = &status
	if !status.Healthy {
		return failed("version "+status.Version+" runs, and is not healthy", "ucentral-agent status says why")
	}
	return ok("version %s runs revision %d", status.Version, status.Revision)
}
