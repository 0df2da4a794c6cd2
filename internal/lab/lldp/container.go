package lldp

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/google/gopacket/layers"
	"github.com/redis/go-redis/v9"

	"ucentral-agent/internal/lab/sonicdb"
)

type entry struct {
	row     sonicdb.Row
	expires time.Time
}

// container is SONiC's lldp container: lldpd as lldpmgrd sets it up, and lldp_syncd.
type container struct {
	socket       Socket
	mac          net.HardwareAddr
	config, appl *redis.Client
	heard        map[int]entry // by device index
}

// RunSwitch advertises the switch at root on the devices of this namespace, and fills LLDP_ENTRY_TABLE, until ctx ends.
func RunSwitch(ctx context.Context, root string, mac net.HardwareAddr) error {
	socket, err := Open()
	if err != nil {
		return fmt.Errorf("LLDP: %w", err)
	}
	c := container{socket, mac, sonicdb.Dial(root, sonicdb.ConfigDB), sonicdb.Dial(root, sonicdb.Appl), map[int]entry{}}
	defer c.config.Close()
	defer c.appl.Close()
	for {
		// Redis and the devices come and go with incidents, and the next turn makes up for this one.
		if devices, err := net.Interfaces(); err == nil {
			ports := slices.DeleteFunc(devices, func(d net.Interface) bool { return !strings.HasPrefix(d.Name, "Ethernet") })
			_ = c.advertise(ctx, ports)
			_ = c.record(ctx, ports)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(Interval):
		}
	}
}

func keys(table string, ports []net.Interface) []string {
	names := make([]string, len(ports))
	for i, port := range ports {
		names[i] = table + port.Name
	}
	return names
}

func (c *container) advertise(ctx context.Context, ports []net.Interface) error {
	rows, err := sonicdb.ReadRows(ctx, c.config, append(keys("PORT|", ports), "DEVICE_METADATA|localhost"))
	if err != nil {
		return err
	}
	for i, port := range ports {
		_ = c.socket.Send(port.Index, Identity{ // a port that is down sends nothing
			Chassis: c.mac, System: rows[len(ports)]["hostname"], Description: cmp.Or(rows[i]["description"], port.Name),
			PortID: layers.LLDPPortID{Subtype: layers.LLDPPortIDSubtypeLocal, ID: []byte(cmp.Or(rows[i]["alias"], port.Name))},
		})
	}
	return nil
}

func (c *container) record(ctx context.Context, ports []net.Interface) error {
	now := time.Now()
	c.socket.drain(func(device int, frame *layers.LinkLayerDiscovery, info *layers.LinkLayerDiscoveryInfo) {
		port := string(frame.PortID.ID)
		if frame.PortID.Subtype == layers.LLDPPortIDSubtypeMACAddr {
			port = net.HardwareAddr(frame.PortID.ID).String()
		}
		c.heard[device] = entry{sonicdb.Row{
			"lldp_rem_sys_name": info.SysName, "lldp_rem_port_desc": info.PortDescription,
			"lldp_rem_port_id": port, "lldp_rem_port_id_subtype": fmt.Sprint(byte(frame.PortID.Subtype)),
			"lldp_rem_chassis_id": net.HardwareAddr(frame.ChassisID.ID).String(), "lldp_rem_chassis_id_subtype": fmt.Sprint(byte(frame.ChassisID.Subtype)),
		}, now.Add(time.Duration(frame.TTL) * time.Second)}
	})
	names := keys("LLDP_ENTRY_TABLE:", ports)
	rows, err := sonicdb.ReadRows(ctx, c.appl, names)
	if err != nil {
		return err
	}
	pipe := c.appl.Pipeline()
	for i, port := range ports {
		if port.Flags&net.FlagRunning == 0 || now.After(c.heard[port.Index].expires) {
			delete(c.heard, port.Index)
		}
		switch row := c.heard[port.Index].row; {
		case maps.Equal(row, rows[i]):
		case row == nil:
			pipe.Del(ctx, names[i])
		default:
			pipe.HSet(ctx, names[i], row)
		}
	}
	_, err = pipe.Exec(ctx)
	return err
}
