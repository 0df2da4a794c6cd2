package standin

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/sonicdb"
)

func (s *StandIn) initialised(ctx context.Context) (bool, error) {
	marker, err := s.client.Get(ctx, sonicdb.Marker).Result()
	if errors.Is(err, redis.Nil) {
		return false, nil
	}
	return marker == "1", err
}

// reload reads all of CONFIG_DB and starts the daemons that are running afresh from it.
func (s *StandIn) reload(ctx context.Context) error {
	// A read during which nothing was written is a true snapshot.
	for quiet := false; !quiet; {
		if _, err := s.feed.drain(ctx); err != nil {
			return err
		}
		err := patiently(ctx, func() error {
			ready, err := s.initialised(ctx)
			s.config = nil
			if ready {
				s.config, err = sonicdb.Read(ctx, s.client)
			}
			return err
		})
		if err != nil {
			return err
		}
		events, err := s.feed.drain(ctx)
		if err != nil {
			return err
		}
		quiet = len(events) == 0
	}
	s.restartSwss()
	s.restartBGPManager()
	return s.commit(ctx)
}

// handle reads the rows behind a batch of events as SubscriberStateTable does: "del" is a deletion,
// and any other event stands for the row as it is now.
func (s *StandIn) handle(ctx context.Context, events []event) error {
	if slices.ContainsFunc(events, func(e event) bool { return e.key == sonicdb.Marker }) {
		return s.reload(ctx)
	}
	keys := make([]string, len(events))
	for i, e := range events {
		keys[i] = e.key
	}
	var rows []row
	var ready bool
	err := patiently(ctx, func() (err error) {
		rows, err = sonicdb.ReadRows(ctx, s.client, keys)
		if err == nil {
			ready, err = s.initialised(ctx)
		}
		return err
	})
	if err != nil {
		return err
	}
	if !ready || s.config == nil {
		// A flush sends no event. The daemons keep their state until the marker is set again.
		s.config = nil
		return s.commit(ctx)
	}
	delivered, now := map[string]bool{}, time.Now()
	for i, e := range events {
		table, key, isRow := strings.Cut(e.key, "|")
		if !isRow || !e.deleted && len(rows[i]) == 0 {
			continue
		}
		t := task{table: table, key: key, seen: now, repeat: delivered[e.key]}
		delivered[e.key] = !e.deleted
		if e.deleted {
			delete(s.config[table], key)
		} else {
			t.row = rows[i]
			s.config.Put(table, key, t.row)
		}
		s.deliver(t)
	}
	return s.commit(ctx)
}

func (s *StandIn) deliver(t task) {
	if s.swss != nil {
		s.swss.deliver(t)
	}
	if s.bgp != nil && s.bgp.deliver(t) {
		s.routingDue = true
		// FRR must see a deletion even if the row comes straight back.
		if t.deleted() {
			s.configureFRR()
		}
	}
}

func (s *StandIn) configureFRR() {
	if s.bgp != nil && s.routingDue {
		if err := s.options.FRR.Configure(s.bgp.routing()); err != nil {
			s.Notice("FRR", "%v", err)
		}
	}
	s.routingDue = false
}

// commit finishes what tasks it can, drives Linux and FRR, and then publishes the result.
func (s *StandIn) commit(ctx context.Context) error {
	if s.swss != nil {
		s.swss.tasks.settle()
		if s.swss.dynamic != nil {
			s.swss.dynamic.resizePool(s.config["BUFFER_POOL"][losslessPool])
		}
		s.network = s.swss.network(s.cut)
	}
	if err := s.options.Linux.Apply(s.network); err != nil {
		s.Fault(FaultLab, "Linux", "%v", err)
	}
	s.writeHostname()
	s.configureFRR()
	if s.swss != nil {
		if seen, err := s.options.Linux.Observe(); err != nil {
			s.Fault(FaultLab, "Linux", "%v", err)
		} else {
			s.swss.ports.followCarrier(seen.Carrier)
			s.swss.routes.followRoutes(s.forwardedRoutes(seen.Routes))
		}
	}
	return patiently(ctx, func() error {
		if s.swss != nil && s.swss.traditional != nil && s.config != nil {
			if err := s.swss.traditional.write(ctx, s.client); err != nil {
				return err
			}
		}
		return s.publish(ctx)
	})
}

// forwardedRoutes returns the routes that reach fpmsyncd.
func (s *StandIn) forwardedRoutes(routes map[netip.Prefix][]NextHop) map[netip.Prefix][]NextHop {
	if s.bgp != nil && s.bgp.withoutFPM {
		return nil
	}
	return routes
}

// writeHostname is the part of hostname-config that leaves a file.
func (s *StandIn) writeHostname() {
	if s.network.Hostname == s.hostname {
		return
	}
	s.hostname = s.network.Hostname
	if err := image.WriteFile(s.options.Root, "etc/hostname", s.hostname+"\n", 0o644); err != nil {
		s.Fault(FaultLab, "hostname", "%v", err)
	}
}

// publish writes what has changed in one transaction.
func (s *StandIn) publish(ctx context.Context) error {
	tx := s.client.TxPipeline()
	var outputs []*output
	var roles []*role
	if s.swss != nil {
		outputs, roles = s.swss.outputs(), s.swss.roles.unpublished
	}
	stillWanted := make([]*redis.IntCmd, len(roles))
	for i, r := range roles {
		stillWanted[i] = tx.Exists(ctx, r.row)
	}
	if s.replaceAll {
		if err := s.queueWipe(ctx, tx); err != nil {
			return err
		}
		for _, o := range outputs {
			for key := range o.rows {
				o.before[key] = nil
			}
		}
	}
	for _, o := range outputs {
		o.queue(ctx, tx)
	}
	if tx.Len() == 0 {
		return nil
	}
	tx.Do(ctx, "select", sonicdb.ConfigDB)
	if _, err := tx.Exec(ctx); err != nil {
		return err
	}
	s.replaceAll = false
	for _, o := range outputs {
		clear(o.before)
	}
	for i, r := range roles {
		r.unseen = stillWanted[i].Val() == 0
		s.swss.roles.unpublished = nil
	}
	return nil
}

// queueWipe empties swss's databases. In STATE_DB, which others write too, it removes only swss's tables.
func (s *StandIn) queueWipe(ctx context.Context, tx redis.Pipeliner) error {
	state := sonicdb.Dial(s.options.Root, sonicdb.State)
	defer state.Close()
	keys, err := sonicdb.Scan(ctx, state, "*_TABLE|*")
	if err != nil {
		return err
	}
	for _, db := range []int{sonicdb.Appl, sonicdb.ASIC, sonicdb.Counters, sonicdb.FlexCounter, sonicdb.ApplState} {
		tx.Do(ctx, "select", db)
		tx.FlushDB(ctx)
	}
	tx.Do(ctx, "select", sonicdb.State)
	for _, key := range keys {
		family, _, _ := strings.Cut(key, "_")
		if slices.Contains([]string{"PORT", "VLAN", "LAG", "INTERFACE", "BUFFER", "ARS", "VRF", "ACL"}, family) {
			tx.Del(ctx, key)
		}
	}
	return nil
}

// checkPublished publishes everything again if someone has flushed one of swss's databases.
func (s *StandIn) checkPublished(ctx context.Context) error {
	if s.swss == nil {
		return nil
	}
	return patiently(ctx, func() error {
		tx := s.client.TxPipeline()
		var found []*redis.IntCmd
		for db, key := range map[int]string{
			sonicdb.Appl: portInitDone, sonicdb.ASIC: asicKey("VIRTUAL_ROUTER", routerOID), sonicdb.State: "BUFFER_MAX_PARAM_TABLE|global",
			sonicdb.Counters: "COUNTERS_PORT_NAME_MAP",
		} {
			tx.Do(ctx, "select", db)
			found = append(found, tx.Exists(ctx, key))
		}
		tx.Do(ctx, "select", sonicdb.ConfigDB)
		if _, err := tx.Exec(ctx); err != nil {
			return err
		}
		s.replaceAll = slices.ContainsFunc(found, func(c *redis.IntCmd) bool { return c.Val() == 0 })
		return s.publish(ctx)
	})
}
