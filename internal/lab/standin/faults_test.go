package standin_test

import (
	"errors"
	"log/slog"
	"testing"

	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/labtest"
	"ucentral-agent/internal/lab/simulated"
	"ucentral-agent/internal/lab/sonicdb"
	"ucentral-agent/internal/lab/standin"
	"ucentral-agent/internal/testenv"
)

func TestEachFaultFires(t *testing.T) {
	const vlan, member = "HSET VLAN|Vlan2 vlanid 2", "HSET VLAN_MEMBER|Vlan2|Ethernet0 tagging_mode untagged"
	unroute := []string{"DEL INTERFACE|Ethernet0|10.0.0.0/31", "DEL INTERFACE|Ethernet0"}
	ars := []string{"HSET ARS_OBJECT|a max_flows 512", "HSET ARS_PROFILE|p ipv4_enable true", "HSET ARS_INTERFACE|Ethernet0 ars_obj_name a"}
	for name, c := range map[string]struct {
		flavour          string
		harmless, faulty []string
		kind             string
	}{
		"word as threshold": {faulty: []string{"HSET WRED_PROFILE|w green_min_threshold lots"}, kind: standin.FaultCrash},
		"threshold of 2^31": {
			harmless: []string{"HSET WRED_PROFILE|w green_max_threshold 2147483647"},
			faulty:   []string{"HSET WRED_PROFILE|w green_max_threshold 2147483648"}, kind: standin.FaultCrash,
		},
		"unknown ecn":           {faulty: []string{"HSET WRED_PROFILE|w ecn yes"}, kind: standin.FaultCrash},
		"unknown meter":         {faulty: []string{"HSET SCHEDULER|s meter_type bits"}, kind: standin.FaultCrash},
		"placeholder in a map":  {faulty: []string{"HSET DSCP_TO_TC_MAP|m NULL NULL"}, kind: standin.FaultCrash},
		"word as queue":         {faulty: []string{"HSET QUEUE|Ethernet0|all scheduler scheduler.0"}, kind: standin.FaultCrash},
		"range in pfc_enable":   {faulty: []string{"HSET PORT_QOS_MAP|Ethernet0 pfc_enable 3-4"}, kind: standin.FaultCrash},
		"word as headroom":      {faulty: []string{"HSET BUFFER_PROFILE|b pool ingress_lossless_pool size big"}, kind: standin.FaultCrash},
		"address with no slash": {faulty: []string{"HSET INTERFACE|Ethernet0|10.9.0.1 NULL NULL"}, kind: standin.FaultCrash},
		"port on lanes that buffers hold": {
			harmless: append(unroute, "DEL PORT|Ethernet0"),
			faulty:   []string{"HSET PORT|Ethernet2 lanes 2,3 speed 50000"}, kind: standin.FaultCrash,
		},
		"watchdog's last field": {
			harmless: []string{"HSET PFC_WD|GLOBAL POLL_INTERVAL 200"},
			faulty:   []string{"HDEL PFC_WD|GLOBAL POLL_INTERVAL"}, kind: standin.FaultCrash,
		},
		"member of a routed port":     {harmless: []string{vlan}, faulty: []string{member}, kind: standin.FaultRoleChange},
		"role change without waiting": {harmless: []string{vlan}, faulty: append(unroute, member), kind: standin.FaultRoleChange},
		"second untagged VLAN": {
			harmless: append(unroute, vlan, "HSET VLAN|Vlan3 vlanid 3"),
			faulty:   []string{member, "HSET VLAN_MEMBER|Vlan3|Ethernet0 tagging_mode untagged"}, kind: standin.FaultRoleChange,
		},
		"LAG member of a routed port": {
			harmless: []string{"HSET PORTCHANNEL|PortChannel1 admin_status up"},
			faulty:   []string{"HSET PORTCHANNEL_MEMBER|PortChannel1|Ethernet0 NULL NULL"}, kind: standin.FaultRoleChange,
		},
		"ARS on a stock image":      {flavour: image.Stock, faulty: ars[:1], kind: standin.FaultUnmodelled},
		"ARS profile deleted first": {harmless: ars, faulty: []string{"DEL ARS_PROFILE|p"}, kind: standin.FaultHang},
		"ARS interface rewritten":   {harmless: ars, faulty: []string{"HSET ARS_INTERFACE|Ethernet0 ars_obj_name b"}, kind: standin.FaultCrash},
		"ARS sampling_interval":     {faulty: []string{"HSET ARS_PROFILE|p sampling_interval 16"}, kind: standin.FaultUnparsed},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, labtest.Options{Spec: image.Spec{Flavour: c.flavour}, AllowFaults: true})
			r.write(c.harmless...)
			r.want("faults before", len(r.Faults()), 0)
			r.write(c.faulty...)
			if faults := r.Faults(); len(faults) != 1 || faults[0].Kind != c.kind {
				t.Errorf("got %v, want one %s", faults, c.kind)
			}
		})
	}
}

type brokenLinux struct{ *simulated.Network }

func (brokenLinux) Apply(standin.Network) error { return errors.New("no bridges here") }

func TestFailureOfLinuxIsAFault(t *testing.T) {
	server := testenv.StartRedis(t)
	if err := image.Build(server.Root, image.Spec{}); err != nil {
		t.Fatal(err)
	}
	network := simulated.New(nil)
	s, err := standin.New(standin.Options{Root: server.Root, Linux: brokenLinux{network}, FRR: network, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	go s.Run(t.Context())
	if err := s.Sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	if faults := s.Faults(); len(faults) != 1 || faults[0].Kind != standin.FaultLab {
		t.Errorf("got %v", faults)
	}
}

func TestOrderedRoleChange(t *testing.T) {
	r := start(t, labtest.Options{})
	r.write("DEL INTERFACE|Ethernet0")
	r.want("a base row waits for its address", r.waiting(), "INTERFACE|Ethernet0")
	r.write("DEL INTERFACE|Ethernet0|10.0.0.0/31")
	r.want("state rows", r.DB(sonicdb.State).Exists(t.Context(), "INTERFACE_TABLE|Ethernet0", "INTERFACE_TABLE|Ethernet0|10.0.0.0/31").Val(), int64(0))
	r.want("router interfaces", r.objects("ROUTER_INTERFACE"), 3)

	r.write("HSET VLAN_MEMBER|Vlan2|Ethernet0 tagging_mode untagged", "HSET VLAN_INTERFACE|Vlan2|10.2.0.1/24 NULL NULL", "HSET VLAN|Vlan2 vlanid 2")
	r.want("member", r.field(sonicdb.State, "VLAN_MEMBER_TABLE|Vlan2|Ethernet0", "state"), "ok")
	r.want("an address waits for its base row", r.waiting(), "VLAN_INTERFACE|Vlan2|10.2.0.1/24")
	r.write("HSET VLAN_INTERFACE|Vlan2 NULL NULL")
	r.want("connected route", r.field(sonicdb.Appl, "ROUTE_TABLE:10.2.0.0/24", "ifname"), "Vlan2")

	r.write("HSET VLAN_INTERFACE|Vlan2 vrf_name VrfRed")
	r.want("vrf", r.field(sonicdb.State, "INTERFACE_TABLE|Vlan2", "vrf"), "")
	r.wantNotice("vrf_name cannot change")
}

func TestPortKeepsRemovedAndRefusedValues(t *testing.T) {
	r := start(t, labtest.Options{})
	r.write("HSET PORT|Ethernet0 mtu 1500 speed 40000")
	r.write("HDEL PORT|Ethernet0 mtu admin_status")
	r.write("HSET PORT|Ethernet0 speed 12345")
	r.want("mtu", r.port("Ethernet0", "MTU"), "1522")
	r.want("speed", r.port("Ethernet0", "SPEED"), "40000")
	r.want("oper", r.field(sonicdb.Appl, "PORT_TABLE:Ethernet0", "oper_status"), "up")
	r.Run("inject", "link-down", "Ethernet0")
	r.want("oper without a cable", r.field(sonicdb.Appl, "PORT_TABLE:Ethernet0", "oper_status"), "down")
	r.want("admin without a cable", r.port("Ethernet0", "ADMIN_STATE"), "true")
}

func TestSurvivesFlushes(t *testing.T) {
	r := start(t, labtest.Options{})
	config := r.Config()
	r.write("FLUSHDB")
	// Rows arrive in an order that would be a fault on a running switch.
	r.write("HSET VLAN|Vlan2 vlanid 2", "HSET VLAN_MEMBER|Vlan2|Ethernet0 tagging_mode untagged")
	delete(config, "INTERFACE")
	if err := config.Write(t.Context(), r.DB(sonicdb.ConfigDB)); err != nil {
		t.Fatal(err)
	}
	r.write("SET " + sonicdb.Marker + " 1")
	r.want("member", r.field(sonicdb.State, "VLAN_MEMBER_TABLE|Vlan2|Ethernet0", "state"), "ok")
	r.want("old state", r.DB(sonicdb.State).Exists(t.Context(), "INTERFACE_TABLE|Ethernet0").Val(), int64(0))

	r.DB(sonicdb.ASIC).FlushDB(t.Context())
	testenv.Eventually(t, func() error {
		if r.port("Ethernet0", "SPEED") == "" {
			return errors.New("ASIC_DB is still empty")
		}
		return nil
	})
}
