package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"ucentral-agent/ars"
	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/configdb/redisdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/frr"
	"ucentral-agent/internal/hwsku"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/store"
	"ucentral-agent/ptp"
)

func (v *visit) checkRedis(ctx context.Context) Check {
	config, err := v.redis.ReadConfig(ctx)
	switch {
	case errors.Is(err, sonic.ErrMultiASIC):
		return failed(err.Error(), "use a single-ASIC switch")
	case errors.Is(err, redisdb.ErrLoading), errors.Is(err, redisdb.ErrWarmBoot), errors.Is(err, redisdb.ErrRedisBusy):
		return failed(err.Error(), "wait for it to end; the agent carries on by itself")
	case errors.Is(err, os.ErrPermission):
		return failed(err.Error(), "run doctor with sudo")
	case err != nil:
		return failed(err.Error(), "see systemctl status database")
	}
	v.config = config
	if running, _ := v.redis.SWSSRunning(ctx); !running {
		return warning("CONFIG_DB is loaded, but swss has not brought up the ports, so no change can be confirmed", "see systemctl status swss")
	}
	return ok("CONFIG_DB has %d rows, and swss runs", len(config))
}

func (v *visit) checkFeature(context.Context) Check {
	row := v.config[sonic.FeatureKey]
	saved, _ := v.host.SavedConfig()
	switch {
	case row == nil:
		return warning("CONFIG_DB has no "+sonic.FeatureKey+", so `config feature` does not manage the agent", "sudo ucentral-agent package register")
	case row["state"] == "disabled":
		return warning("the feature is disabled", "sudo config feature state ucentral enabled")
	case saved[sonic.FeatureKey]["state"] == "disabled":
		return warning("the feature is enabled, but saved as disabled, so a reboot would stop the agent", "sudo config save -y")
	case row["auto_restart"] == "disabled":
		return warning("the agent would not restart after a crash", "sudo config feature autorestart ucentral enabled")
	}
	return ok("enabled, with autorestart")
}

func (v *visit) checkImage(ctx context.Context) Check {
	const restore = "reinstall the image's sonic-yang-models package"
	model, err := configdb.LoadModel(os.DirFS(v.host.Path(sonic.ModelDir)))
	if err != nil {
		return failed(err.Error(), restore)
	}
	if model == nil {
		return warning("/"+sonic.ModelDir+" has no models, so only long-standing tables are written", restore)
	}
	var lacking []string
	for _, feature := range [][2]string{{"RoCE", "PORT_QOS_MAP|Ethernet0"}, {"the PFC watchdog", "PFC_WD|Ethernet0"}, {"unnumbered BGP", configdb.BGPGlobals}} {
		if !model.HasRow(feature[1]) {
			lacking = append(lacking, feature[0])
		}
	}
	name := "SONiC " + cmp.Or(v.host.Version().Build, "of unknown version")
	if len(lacking) > 0 {
		return warning(name+" does not model "+strings.Join(lacking, " or "), "install a newer image")
	}
	state, err := v.redis.Rows(ctx, configdb.StateDB, []string{ars.Capability})
	if err != nil {
		return failed(err.Error(), "see systemctl status database")
	}
	if why := ars.Unavailable(&configdb.Facts{DB: v.config, State: state, Image: configdb.Image{Model: model}}); why != "" {
		return ok("%s has RoCE and BGP, and no adaptive routing: %s", name, why)
	}
	return ok("%s has RoCE, BGP and adaptive routing", name)
}

func (v *visit) checkBuffers(ctx context.Context) Check {
	const statePools = "state the pools in the document's buffer-pools, with the vendor's sizes for this chip"
	dir := v.host.HWSKUDir(v.config)
	if len(v.config.Keys("BUFFER_POOL")) == 0 {
		if _, err := (hwsku.Folder{Host: v.host, Dir: dir}).Render(ctx, v.config); err != nil {
			return warning("this switch has no buffer pools, and "+err.Error(), statePools)
		}
		return ok("none yet: the first document with a roce entry takes them from the HwSKU's templates")
	}
	if !v.config.Has("BUFFER_POOL|ingress_lossless_pool") {
		return warning("there is no ingress_lossless_pool, so no port can be lossless", statePools)
	}
	if v.config.DynamicBuffers() {
		return ok("dynamic: buffermgrd calculates the headroom")
	}
	if table, err := sonic.HeadroomTable(dir); err != nil || table == "" {
		return warning("traditional, with no readable pg_profile_lookup.ini in "+dir, "choose an HwSKU that has one")
	}
	return ok("traditional, with the platform's headroom table")
}

func (v *visit) checkLossless(ctx context.Context) Check {
	found, err := api.Call[api.LosslessCheck](ctx, v.host, "check/lossless", api.Order{})
	switch {
	case err != nil:
		return failed("the rows cannot be checked: "+err.Error(), "see ucentral-agent status")
	case found.Ports == 0:
		return ok("the running document asks for none")
	case len(found.Breaks) == 0:
		return ok("RoCE is lossless from end to end on %d ports", found.Ports)
	}
	var causes []string
	for _, b := range found.Breaks {
		causes = append(causes, configdb.Brief(b.Ports)+": "+b.Cause)
	}
	return failed(strings.Join(causes, "; "), found.Breaks[0].Remedy)
}

func (v *visit) checkFRR(ctx context.Context) Check {
	if err := v.stoppedDaemon(ctx); err != nil {
		return failed(err.Error(), "")
	}
	summary, err := frr.Client{Host: v.host}.Summary(ctx)
	if _, missing := errors.AsType[*sonic.MissingError](err); missing {
		return warning(err.Error()+", so sessions cannot be checked", "use an image with the bgp feature")
	}
	if err != nil {
		return failed("FRR does not answer: "+err.Error(), "see systemctl status bgp")
	}
	established := 0
	for _, session := range summary.Sessions {
		if session.Established() {
			established++
		}
	}
	switch mode, needed := bgp.Mode(v.config), bgp.ModeFor(v.host.Version().Number()); {
	case mode == needed:
		return ok("%s, with %d established sessions", mode, established)
	case mode == bgp.Frrcfgd:
		return failed("docker_routing_config_mode is unified, in which this release boots without BGP or sends no route to the ASIC",
			"push a document with a bgp section, which sets it to separated")
	case established > 0 && mode == bgp.Bgpcfgd:
		return ok("%s, with %d established sessions, which `import` adopts as they are; unnumbered BGP would need a restart of bgp, and take-over", mode, established)
	case established > 0:
		return warning(fmt.Sprintf("%s: a bgp section without adopt needs a restart of bgp, which drops %d established sessions", mode, established),
			`start from the document that "import" prints, or set "take-over": true in third-party.fabric.bgp`)
	default:
		return ok("%s: the first bgp section restarts bgp once, in %s mode", mode, needed)
	}
}

func (v *visit) checkPTP(ctx context.Context) Check {
	clock, err := api.Call[api.PTPView](ctx, v.host, "show/ptp", api.Order{})
	if err == nil && clock.PTP != nil && clock.HeardNothing {
		return warning(clock.State+": "+clock.Reason, "check that a neighbour sends PTP, and use an image whose ASIC hands those frames to the CPU")
	}
	for _, section := range v.status.Sections {
		switch {
		case section.Name != ptp.Section.Name:
		case section.State == api.Confirmed:
			return ok("%s", section.Reason)
		default: // a failed section has failed the daemon's check already
			return warning(section.State+": "+section.Reason, "see ucentral-agent show ptp, and journalctl -u ucentral-ptp4l")
		}
	}
	return ok("the running document asks for none; stock SONiC cannot trap PTP frames")
}

func (v *visit) checkDisk(context.Context) Check {
	err := store.Of(v.host).CheckRoom()
	if errors.Is(err, fs.ErrNotExist) {
		return skipped("the daemon has never run")
	}
	if err != nil {
		return failed(err.Error(), "delete old logs, cores or images, and check that the disk is mounted for writing")
	}
	return ok("there is room for a push and for its undo")
}
