package device

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"ucentral-agent/internal/lab/control"
	"ucentral-agent/internal/lab/process"
	"ucentral-agent/internal/lab/sonicdb"
	"ucentral-agent/internal/lab/standin"
)

// Incident is something that can happen to a switch.
type Incident struct {
	Name   string
	Args   string // optional ones are in brackets
	Effect string
	run    func(d *Device, ctx context.Context, args []string) error
	// unordered incidents may strike in the middle of a restart or reload.
	unordered bool
}

// Incidents lists what Command's inject takes.
func Incidents() []Incident {
	return append([]Incident{
		{Name: "link-down", Args: "PORT", Effect: "pull the cable", run: cable(false)},
		{Name: "link-up", Args: "PORT", Effect: "plug it in again, at the same end", run: cable(true)},
		{Name: "asic-refuse", Args: "SAI_ATTRIBUTE VALUE", Effect: "keep that value from reaching ASIC_DB", run: (*Device).refuse},
		{Name: "asic-accept", Effect: "stop refusing", run: (*Device).accept},
		{Name: "redis-restart", Args: "[keep|lose]", Effect: "restart Redis with its data, or with only the saved configuration", run: (*Device).restartRedis},
		{Name: "redis-busy", Args: "DURATION", Effect: "make Redis answer BUSY",
			run: func(d *Device, ctx context.Context, args []string) error { return d.redis.makeBusy(ctx, args) }},
		{Name: "redis-loading", Args: "[DURATION]", Effect: "restart Redis, which answers LOADING for about that long (2s)",
			run: func(d *Device, ctx context.Context, args []string) error { return d.redis.loadSlowly(ctx, args) }},
		{Name: "warm-boot", Args: "begin|end", Effect: "set the warm restart flag, or clear it and save", run: bootFlag("WARM")},
		{Name: "fast-boot", Args: "begin|end", Effect: "the same for a fast boot", run: bootFlag("FAST")},
		{Name: "reboot", Args: "[aged]", Effect: "boot cold from the saved configuration; aged dates the boot an hour back", run: (*Device).reboot},
		{Name: "bgp-restart", Effect: "restart the bgp container, which spends one of its starts",
			run: func(d *Device, ctx context.Context, _ []string) error { return d.bgp.restart(ctx) }},
		{Name: "agent-kill", Effect: "kill the agent; it is started again", unordered: true,
			run: func(d *Device, _ context.Context, _ []string) error { return d.agent.kill() }},
		{Name: "ptp-kill", Effect: "kill ptp4l; it is started again", unordered: true, run: (*Device).killPTP},
		{Name: "agent-stop", Effect: "stop the agent", unordered: true, run: (*Device).stopAgent},
		{Name: "agent-start", Effect: "start it again", unordered: true,
			run: func(d *Device, _ context.Context, _ []string) error { return d.agent.start() }},
	}, troubles()...)
}

func (d *Device) inject(ctx context.Context, name string, args []string) error {
	incidents := Incidents()
	i := slices.IndexFunc(incidents, func(i Incident) bool { return i.Name == name })
	if i < 0 {
		return control.Usagef("no incident %q", name)
	}
	incident := incidents[i]
	if most := len(strings.Fields(incident.Args)); len(args) > most || len(args) < most-strings.Count(incident.Args, "[") {
		return control.Usagef("usage: inject %s SWITCH %s", name, incident.Args)
	}
	if !incident.unordered {
		d.lifeCycle.Lock()
		defer d.lifeCycle.Unlock()
	}
	d.options.Log.Info("incident", "name", name, "args", args)
	return incident.run(d, ctx, args)
}

func cable(plugged bool) func(*Device, context.Context, []string) error {
	return func(d *Device, ctx context.Context, args []string) error {
		if err := d.SetCable(ctx, args[0], plugged); err != nil {
			return fmt.Errorf("%q: %w", args[0], err)
		}
		return nil
	}
}

func (d *Device) refuse(_ context.Context, args []string) error {
	if !strings.HasPrefix(args[0], "SAI_") || !strings.Contains(args[0], "_ATTR_") {
		return control.Usagef("%q is not a SAI attribute, such as SAI_WRED_ATTR_GREEN_MIN_THRESHOLD", args[0])
	}
	standIn, err := d.standIn()
	if err == nil {
		standIn.Refuse(args[0], args[1])
	}
	return err
}

func (d *Device) accept(context.Context, []string) error {
	standIn, err := d.standIn()
	if err == nil {
		standIn.AcceptAll()
	}
	return err
}

func (d *Device) standIn() (*standin.StandIn, error) {
	standIn, runs := d.Containers.(*standin.StandIn)
	if !runs {
		return nil, errors.New("this incident needs the stand-in, and the switch runs SONiC's own programs")
	}
	return standIn, nil
}

func (d *Device) stopAgent(context.Context, []string) error {
	d.agent.stop((*process.Process).Stop)
	return nil
}

func (d *Device) restartRedis(ctx context.Context, args []string) error {
	switch strings.Join(args, "") {
	case "", "keep":
		if err := d.redis.cycle(ctx); err != nil {
			return err
		}
		return d.Sync(ctx)
	case "lose":
		return d.loseRedis(ctx)
	}
	return control.Usagef("%q is neither keep nor lose", args[0])
}

// loseRedis is a crash of the database container, which takes swss and bgp with it.
func (d *Device) loseRedis(ctx context.Context) error {
	saved, err := sonicdb.Load(sonicdb.SavedFile(d.options.Root))
	if err != nil {
		return err
	}
	if err := d.redis.replace(); err != nil {
		return err
	}
	// The lock keeps writers out between the marker and the start of swss. One that holds on to it does not stop the boot.
	var lock *os.File
	if await(ctx, 5*time.Second, func() bool {
		lock, _ = lockReload(d.options.Root)
		return lock != nil
	}) == nil {
		defer lock.Close()
	}
	if err := d.stopContainers(ctx); err != nil {
		return err
	}
	return d.startFrom(ctx, saved)
}

func await(ctx context.Context, patience time.Duration, holds func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !holds() {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		time.Sleep(2 * time.Millisecond)
	}
	return nil
}

func parseDuration(text string) (time.Duration, error) {
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 500*time.Millisecond || duration > 10*time.Minute {
		return 0, control.Usagef("%q is not a duration from 500ms to 10m", text)
	}
	return duration, nil
}

// bootFlag plays the start of a warm or fast boot, and the finalizer at its end.
func bootFlag(kind string) func(*Device, context.Context, []string) error {
	return func(d *Device, ctx context.Context, args []string) error {
		begin := args[0] == "begin"
		if !begin && args[0] != "end" {
			return control.Usagef("%q is neither begin nor end", args[0])
		}
		if err := d.setBootType(kind, begin); err != nil {
			return err
		}
		err := d.redis.withDB(sonicdb.State, func(client *redis.Client) error {
			return client.HSet(ctx, kind+"_RESTART_ENABLE_TABLE|system", "enable", strconv.FormatBool(begin)).Err()
		})
		if err != nil || begin {
			return err
		}
		return d.redis.withDB(sonicdb.ConfigDB, func(client *redis.Client) error { return d.save(ctx, client) })
	}
}

// setBootType writes the kernel's command line. The lab has no uptime by which that could grow old, so it goes with the boot's end.
func (d *Device) setBootType(kind string, begin bool) error {
	path := filepath.Join(d.options.Root, "proc/cmdline")
	if !begin {
		return os.RemoveAll(path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	bootType := map[string]string{"WARM": "warm", "FAST": "fast-reboot"}[kind]
	return os.WriteFile(path, []byte("SONIC_BOOT_TYPE="+bootType+"\n"), 0o644)
}

func (d *Device) reboot(ctx context.Context, args []string) error {
	aged := len(args) > 0
	if aged && args[0] != "aged" {
		return control.Usagef("%q is not aged", args[0])
	}
	agentEnabled := d.agent.stop((*process.Process).Kill)
	d.ptp.stop((*process.Process).Kill)
	if err := d.stopContainers(ctx); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(filepath.Join(d.options.Root, "run/ucentral")), d.bootNextImage()); err != nil {
		return err
	}
	if err := d.coldStart(ctx); err != nil {
		return err
	}
	if aged {
		d.bgp.age()
	}
	if !agentEnabled {
		return nil
	}
	return d.agent.start()
}
