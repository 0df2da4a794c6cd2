package containers

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/vishvananda/netlink"

	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/sonicdb"
	"ucentral-agent/internal/lab/standin"
)

// host plays the two services that cannot run here: hostcfgd's host name, and the teamd container, for which
// a small kernel has no driver. Its LAGs never find a partner, but orchagent takes them as it would teamsyncd's.
type host struct {
	root                string
	config, appl, state *redis.Client
	published           map[string]sonicdb.Row // by APPL_DB key
}

// playHost follows CONFIG_DB until the returned function is called.
func (c *Containers) playHost() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	h := &host{root: c.options.Root, config: c.dial(sonicdb.ConfigDB), appl: c.dial(sonicdb.Appl), state: c.dial(sonicdb.State)}
	subscription := h.config.PSubscribe(ctx, "__keyspace@4__:PORTCHANNEL|*", "__keyspace@4__:PORTCHANNEL_MEMBER|*", "__keyspace@4__:DEVICE_METADATA|*")
	events := subscription.Channel()
	var running sync.WaitGroup
	running.Go(func() {
		for {
			if err := h.follow(ctx); err != nil && ctx.Err() == nil {
				c.Fault(standin.FaultLab, "teamd", "%v", err)
			}
			select {
			case <-ctx.Done():
				return
			case <-events:
			case <-time.After(5 * time.Second):
			}
		}
	})
	return sync.OnceFunc(func() {
		cancel()
		running.Wait()
		_ = errors.Join(subscription.Close(), h.config.Close(), h.appl.Close(), h.state.Close())
	})
}

func (h *host) follow(ctx context.Context) error {
	name := h.config.HGet(ctx, "DEVICE_METADATA|localhost", "hostname").Val()
	err := image.WriteFile(h.root, "etc/hostname", name+"\n", 0o644)
	if err != nil {
		return err
	}
	wanted, err := h.wantedLAGs(ctx)
	if err != nil {
		return err
	}
	for key := range h.published {
		if wanted[key] == nil {
			err = errors.Join(err, h.withdraw(ctx, key))
		}
	}
	for key, row := range wanted {
		if !maps.Equal(row, h.published[key]) {
			err = errors.Join(err, h.publish(ctx, key, row))
		}
	}
	h.published = wanted
	return err
}

// wantedLAGs returns the rows of APPL_DB that teammgrd and teamsyncd would keep.
func (h *host) wantedLAGs(ctx context.Context) (map[string]sonicdb.Row, error) {
	keys, err := sonicdb.Scan(ctx, h.config, "PORTCHANNEL*")
	if err != nil {
		return nil, err
	}
	rows, err := sonicdb.ReadRows(ctx, h.config, keys)
	if err != nil {
		return nil, err
	}
	wanted := map[string]sonicdb.Row{}
	for i, key := range keys {
		switch table, name, _ := strings.Cut(key, "|"); {
		case len(rows[i]) == 0:
		case table == "PORTCHANNEL":
			wanted["LAG_TABLE:"+name] = sonicdb.Row{
				"admin_status": cmp.Or(rows[i]["admin_status"], "down"), "mtu": cmp.Or(rows[i]["mtu"], "9100"), "oper_status": "down",
			}
		case table == "PORTCHANNEL_MEMBER":
			wanted["LAG_MEMBER_TABLE:"+strings.Replace(name, "|", ":", 1)] = sonicdb.Row{"status": "disabled"}
		}
	}
	return wanted, nil
}

func (h *host) publish(ctx context.Context, key string, row sonicdb.Row) (err error) {
	table, name, _ := strings.Cut(key, ":")
	if table == "LAG_TABLE" && h.published[key] == nil {
		_, err = addVeth(name, "team"+strings.TrimPrefix(name, "PortChannel"))
		err = errors.Join(err, h.state.HSet(ctx, "LAG_TABLE|"+name, "state", "ok").Err())
	}
	return errors.Join(err, h.produce(ctx, table, name, row))
}

func (h *host) withdraw(ctx context.Context, key string) (err error) {
	table, name, _ := strings.Cut(key, ":")
	if table == "LAG_TABLE" {
		err = errors.Join(netlink.LinkDel(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: name}}), h.state.Del(ctx, "LAG_TABLE|"+name).Err())
	}
	return errors.Join(err, h.produce(ctx, table, name, nil))
}

// produce hands orchagent a row, or with nil its deletion, as swss-common's ProducerStateTable does.
func (h *host) produce(ctx context.Context, table, name string, row sonicdb.Row) error {
	tx := h.appl.TxPipeline()
	tx.SAdd(ctx, table+"_KEY_SET", name)
	if row == nil {
		tx.SAdd(ctx, table+"_DEL_SET", name)
		tx.Del(ctx, "_"+table+":"+name)
	} else {
		tx.HSet(ctx, "_"+table+":"+name, row)
	}
	tx.Publish(ctx, table+"_CHANNEL@0", "G")
	_, err := tx.Exec(ctx)
	return err
}
