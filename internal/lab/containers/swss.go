package containers

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/sonicdb"
)

const (
	asicTablePath = "/etc/sonic/asic_table.json"
	recordDir     = "/var/log/swss"
	// quietTime without a new line in either record means that swss has caught up.
	quietTime = 400 * time.Millisecond
)

// managers returns the programs of the swss container that take no argument and wait for nothing.
func managers() []string {
	return []string{"portmgrd", "vlanmgrd", "intfmgrd", "vrfmgrd", "vxlanmgrd", "nbrmgrd", "neighsyncd"}
}

// StartSwss starts syncd and swss cold, from the rows in CONFIG_DB. A program that ends meanwhile is a fault, and no error.
func (c *Containers) StartSwss(ctx context.Context) error {
	err := c.startSwss(ctx)
	if errors.Is(err, errEnded) {
		return nil
	}
	return err
}

func (c *Containers) startSwss(ctx context.Context) error {
	config, state, appl := c.dial(sonicdb.ConfigDB), c.dial(sonicdb.State), c.dial(sonicdb.Appl)
	defer config.Close()
	defer state.Close()
	defer appl.Close()
	metadata, err := config.HGetAll(ctx, "DEVICE_METADATA|localhost").Result()
	if err != nil {
		return err
	}
	err = errors.Join(c.chooseVendor(), os.RemoveAll(recordDir), os.MkdirAll(recordDir, 0o755))
	if err != nil {
		return err
	}
	err = errors.Join(
		c.start(&c.swss, "syncd", "-u", "-s", "-p", saiProfilePath),
		c.start(&c.swss, "portsyncd"),
		c.start(&c.swss, "/sbin/orchagent", "-d", recordDir, "-b", "1024", "-s", "-m", metadata["mac"]))
	if err != nil {
		return err
	}
	err = await(ctx, &c.swss, "orchagent", func() bool { return state.Exists(ctx, "SWITCH_CAPABILITY|switch").Val() > 0 })
	if err != nil {
		return err
	}
	// The virtual SAI knows neither figure.
	limits := state.Pipeline()
	limits.HSet(ctx, "BUFFER_MAX_PARAM_TABLE|global", "mmu_size", image.BufferBytes)
	for _, port := range c.options.Spec.PortNames() {
		limits.HSet(ctx, "BUFFER_MAX_PARAM_TABLE|"+port, "max_headroom_size", image.MaxPortHeadroom)
	}
	_, err = limits.Exec(ctx)
	err = errors.Join(err, c.startBufferManager(metadata["buffer_model"]))
	for _, manager := range managers() {
		err = errors.Join(err, c.start(&c.swss, manager))
	}
	if err != nil {
		return err
	}
	c.stopHost = c.playHost()
	err = await(ctx, &c.swss, "the ports", func() bool { return appl.Exists(ctx, "PORT_TABLE:PortInitDone").Val() > 0 })
	if err != nil {
		return err
	}
	return c.Sync(ctx)
}

// chooseVendor picks the scripts of the watchdog and of the dynamic buffer model, which most vendors do not have.
func (c *Containers) chooseVendor() error {
	vendor := c.options.Spec.Vendor()
	buffers := vendor
	if _, err := os.Stat("/usr/share/swss/buffer_headroom_" + vendor + ".lua"); err != nil {
		buffers = image.Virtual
	}
	return errors.Join(os.Setenv("platform", vendor), os.Setenv("ASIC_VENDOR", buffers))
}

func (c *Containers) startBufferManager(model string) error {
	if model != image.Dynamic {
		return c.start(&c.swss, "buffermgrd", "-l", filepath.Join(c.options.Root, image.HeadroomTable))
	}
	table, _ := json.Marshal([]map[string]any{{"ASIC_TABLE:" + image.ASICName: image.ASICTable(), "OP": "SET"}})
	if err := os.WriteFile(asicTablePath, table, 0o644); err != nil {
		return err
	}
	return c.start(&c.swss, "buffermgrd", "-a", asicTablePath)
}

// StopSwss stops syncd and swss, and empties the databases that they fill.
func (c *Containers) StopSwss(ctx context.Context) error {
	c.stopHost()
	c.swss.stop()
	err := removeDevices()
	for _, db := range []int{sonicdb.Appl, sonicdb.ASIC, sonicdb.Counters, sonicdb.FlexCounter, sonicdb.State, sonicdb.ApplState} {
		client := c.dial(db)
		err = errors.Join(err, client.FlushDB(ctx).Err(), client.Close())
	}
	return err
}

// Sync returns once orchagent has recorded nothing for a while. Nothing in SONiC says more surely that a write has had its effect.
func (c *Containers) Sync(ctx context.Context) error {
	var last []int64
	var since time.Time
	return await(ctx, &c.swss, "swss to settle", func() bool {
		var sizes []int64
		for _, name := range []string{"swss.rec", "sairedis.rec"} {
			if info, err := os.Stat(filepath.Join(recordDir, name)); err == nil {
				sizes = append(sizes, info.Size())
			}
		}
		if since.IsZero() || !slices.Equal(sizes, last) {
			last, since = sizes, time.Now()
		}
		return time.Since(since) > quietTime
	})
}

// Stall pauses the container's programs for a while.
func (c *Containers) Stall(_ context.Context, duration time.Duration) error {
	c.swss.signal(syscall.SIGSTOP)
	time.AfterFunc(duration, func() { c.swss.signal(syscall.SIGCONT) })
	return nil
}

// Waiting lists the tasks that orchagent is still retrying.
func (c *Containers) Waiting(ctx context.Context) ([]string, error) {
	c.syslog.asking.Lock()
	defer c.syslog.asking.Unlock()
	select {
	case <-c.syslog.checked: // the answer to a caller that gave up
	default:
	}
	appl := c.dial(sonicdb.Appl)
	defer appl.Close()
	err := appl.Publish(ctx, "RESTARTCHECK", `["orchagent","","NoFreeze","true","SkipPendingTaskCheck","false"]`).Err()
	if err != nil {
		return nil, err
	}
	select {
	case tasks := <-c.syslog.checked:
		return tasks, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(20 * time.Second):
		return nil, errors.New("orchagent does not answer")
	}
}
