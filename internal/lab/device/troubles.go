package device

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"ucentral-agent/internal/lab/control"
	"ucentral-agent/internal/lab/hardware"
	"ucentral-agent/internal/lab/sonicdb"
	"ucentral-agent/internal/lab/standin"
)

// flapPeriod is how long a flapping link stays in one state.
const flapPeriod = 700 * time.Millisecond

var errNoHardware = errors.New("this switch has no counters or sensors")

// troubles lists the incidents that telemetry should explain, and what shapes its input.
func troubles() []Incident {
	return []Incident{
		{Name: "pfc-storm", Args: "PORT [end]", Effect: "have the neighbour pause priority 3 without end", run: (*Device).storm},
		{Name: "swss-busy", Effect: "have swss read nothing for a second", run: (*Device).stall},
		{Name: "incast", Args: "PORT [end]", Effect: "have four ports send to this one at once", run: trouble(hardware.Incast)},
		{Name: "cnp-loss", Args: "PORT [end]", Effect: "have the port mark ECN while no NIC sends congestion notifications", run: trouble(hardware.CNPLoss)},
		{Name: "link-flap", Args: "PORT [end]", Effect: "pull and plug the cable, over and over", run: (*Device).flap},
		{Name: "optic-dying", Args: "PORT [end]", Effect: "fade a lane's light, and raise the bit error ratio", run: trouble(hardware.DyingOptic)},
		{Name: "fan-failure", Args: "FAN [end]", Effect: "stop one of fan1 to fan4", run: trouble(hardware.FanFailure)},
		{Name: "load", Args: "PERCENT", Effect: "add a healthy training job to the counters; 0 ends it", run: (*Device).setLoad},
		{Name: "int-collectors", Args: "LIST", Effect: "send INT to these, with commas: self, neighbours, none, ADDRESS[:PORT]", run: (*Device).setCollectors},
	}
}

// begins reads the optional word after an incident's port or fan.
func begins(args []string) (bool, error) {
	if len(args) > 1 && args[1] != "end" {
		return false, control.Usagef("found %q where only end may stand", args[1])
	}
	return len(args) == 1, nil
}

func (d *Device) storm(ctx context.Context, args []string) error {
	begin, err := begins(args)
	if err != nil {
		return err
	}
	if err := d.checkPort(ctx, args[0]); err != nil {
		return err
	}
	if d.options.Hardware != nil {
		d.options.Hardware.Set(hardware.Storm, args[0], begin)
	}
	return d.SetStorm(ctx, args[0], begin)
}

func (d *Device) stall(ctx context.Context, _ []string) error { return d.Stall(ctx, time.Second) }

func trouble(kind hardware.Kind) func(*Device, context.Context, []string) error {
	return func(d *Device, ctx context.Context, args []string) error {
		begin, err := begins(args)
		switch {
		case err != nil:
			return err
		case d.options.Hardware == nil:
			return errNoHardware
		case kind != hardware.FanFailure:
			err = d.checkPort(ctx, args[0])
		case !slices.Contains(hardware.Fans(), args[0]):
			err = control.Usagef("no fan %q; the switch has %s", args[0], strings.Join(hardware.Fans(), ", "))
		}
		if err == nil {
			d.options.Hardware.Set(kind, args[0], begin)
		}
		return err
	}
}

func (d *Device) checkPort(ctx context.Context, port string) error {
	return d.redis.withDB(sonicdb.Counters, func(client *redis.Client) error {
		known, err := client.HExists(ctx, "COUNTERS_PORT_NAME_MAP", port).Result()
		if err == nil && !known {
			err = fmt.Errorf("%q: %w", port, standin.ErrNoPort)
		}
		return err
	})
}

// flap works a port's cable until it is told to end, or the switch stops. It leaves the cable plugged in.
func (d *Device) flap(ctx context.Context, args []string) error {
	begin, err := begins(args)
	if err != nil {
		return err
	}
	port := args[0]
	if stop := d.flapping[port]; stop != nil {
		stop()
		delete(d.flapping, port)
	}
	if err := cable(!begin)(d, ctx, args); err != nil || !begin {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var flapping sync.WaitGroup
	d.flapping[port] = func() {
		cancel()
		flapping.Wait()
	}
	flapping.Go(func() {
		for plugged := true; ; plugged = !plugged {
			select {
			case <-ctx.Done():
				return
			case <-time.After(flapPeriod):
				_ = d.SetCable(ctx, port, plugged) // a breakout may have taken the port away
			}
		}
	})
	return nil
}

func (d *Device) setLoad(_ context.Context, args []string) error {
	percent, err := strconv.Atoi(strings.TrimSuffix(args[0], "%"))
	if err != nil || percent < 0 || percent > 100 {
		return control.Usagef("%q is not a percentage from 0 to 100", args[0])
	}
	if d.options.Hardware == nil {
		return errNoHardware
	}
	d.options.Hardware.SetLoad(float64(percent) / 100)
	return nil
}

func (d *Device) setCollectors(_ context.Context, args []string) error {
	if d.options.Hardware == nil {
		return errNoHardware
	}
	if err := d.options.Hardware.SetCollectors(args[0]); err != nil {
		return control.UsageError(err.Error())
	}
	return nil
}
