// Package evidence looks for the effect of CONFIG_DB rows in ASIC_DB, STATE_DB and FRR.
// Nothing in SONiC acknowledges a write, so this is the only way to know that one took effect.
package evidence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"ucentral-agent/internal/bgp/frr"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
	"ucentral-agent/internal/sonic"
)

// Finding is a row whose effect was not seen.
type Finding struct {
	Key    string
	Reason string
	// Contradicted says that the switch shows something else. Otherwise there is no way to tell.
	Contradicted bool
}

func (f Finding) String() string { return f.Key + ": " + f.Reason }

// Observer looks at one switch.
type Observer struct {
	Redis *redisdb.Conn
	Host  sonic.Host
}

// Question is a set of changes whose effect is looked for.
type Question struct {
	Changes []configdb.Change
	// Config is the CONFIG_DB in which their references are resolved.
	Config configdb.DB
	// Settled says that nothing more is to be written, so the ECMP groups must have their ARS.
	Settled bool
	// SkipFRR says that bgp runs in the wrong mode, and cannot show the rows yet.
	SkipFRR bool
}

// ErrNoSWSS reports that there is nobody to give evidence.
var ErrNoSWSS = errors.New("swss is not running")

// Check returns a finding for each change whose effect is not seen.
func (o Observer) Check(ctx context.Context, q Question) ([]Finding, error) {
	running, err := o.Redis.SWSSRunning(ctx)
	if err != nil {
		return nil, err
	}
	if !running {
		return nil, ErrNoSWSS
	}
	v := o.newView(ctx, q)
	var findings []Finding
	err = v.settle(func() {
		findings = findings[:0]
		for _, change := range q.Changes {
			if finding := v.check(change); finding != nil {
				finding.Key = change.Key
				findings = append(findings, *finding)
			}
		}
	})
	return findings, err
}

func contradicted(format string, args ...any) *Finding {
	return &Finding{Reason: fmt.Sprintf(format, args...), Contradicted: true}
}

func unknown(format string, args ...any) *Finding {
	return &Finding{Reason: fmt.Sprintf(format, args...)}
}

// check dispatches on the table. Maps and profiles have no name in ASIC_DB; their users show them.
func (v *view) check(c configdb.Change) *Finding {
	switch table := configdb.Table(c.Key); table {
	case "DEVICE_METADATA":
		return cmp.Or(v.hostname(c), v.hashSeed(c))
	case "PORT":
		return v.port(c)
	case "VLAN", "VLAN_MEMBER":
		return v.vlan(c)
	case "INTERFACE", "VLAN_INTERFACE", "LOOPBACK_INTERFACE", "PORTCHANNEL_INTERFACE":
		return v.routerInterface(c)
	case "PORTCHANNEL_MEMBER":
		return v.lagMember(c)
	case "PORTCHANNEL":
		return v.lag(c)
	case "MCLAG_DOMAIN":
		return v.mclag(c)
	case "VXLAN_TUNNEL", "VXLAN_EVPN_NVO":
		return v.presence(c, redisdb.Appl, applKey(c.Key))
	case "VXLAN_TUNNEL_MAP":
		return v.vniMap(c)
	case "VRF":
		return v.vrf(c)
	case "CFG_L2MC_TABLE":
		if c.New != nil {
			return unknown("no public table shows that the ASIC snoops")
		}
	case "SWITCH_HASH":
		return v.hash(c)
	case "SWITCH_TRIMMING":
		return v.trimming(c)
	case "ACL_TABLE", "ACL_RULE":
		return v.acl(c)
	case "BUFFER_PG":
		return v.priorityGroup(c)
	case "BUFFER_QUEUE":
		return v.bufferQueue(c)
	case "QUEUE":
		return v.queue(c)
	case "SCHEDULER":
		return v.scheduler(c)
	case "PORT_QOS_MAP":
		return v.portQoS(c)
	case "PFC_WD":
		return v.watchdog(c)
	case "FLEX_COUNTER_TABLE":
		return v.pollInterval(c)
	case "DTEL_REPORT_SESSION":
		if c.New != nil {
			return unknown("the agent does not read DTEL back from the ASIC")
		}
	case "NTP_SERVER":
		return v.serverInFile(c, "etc/chrony/chrony.conf", "etc/ntpsec/ntp.conf", "etc/ntp.conf")
	case "SYSLOG_SERVER":
		return v.serverInFile(c, "etc/rsyslog.conf")
	case "STATIC_ROUTE":
		return v.staticRoute(c)
	case "ARS_PROFILE":
		return v.presence(c, redisdb.State, "ARS_PROFILE_TABLE|"+configdb.Part(c.Key, 1))
	case "ARS_INTERFACE":
		return v.arsPort(c)
	default:
		if strings.HasPrefix(table, "BGP_") && !v.SkipFRR {
			return v.bgp(c)
		}
	}
	return nil
}

func (v *view) hostname(c configdb.Change) *Finding {
	if !c.Differs("hostname") {
		return nil
	}
	if text, _ := os.ReadFile(v.Host.Path("etc/hostname")); strings.TrimSpace(string(text)) != c.New["hostname"] {
		return unknown("hostcfgd has not set the host name yet")
	}
	return nil
}

// presence looks for a row that a daemon keeps for as long as the configured one is in force.
func (v *view) presence(c configdb.Change, db, key string) *Finding {
	switch found := v.row(db, key) != nil; {
	case c.New != nil && !found:
		return contradicted("%s has no %s", db, key)
	case c.New == nil && found:
		return contradicted("%s still has %s", db, key)
	}
	return nil
}

func (v *view) bgp(c configdb.Change) *Finding {
	row := c.New
	if row == nil {
		row = c.Old
	}
	var line string
	name := configdb.Part(c.Key, 2)
	switch table := configdb.Table(c.Key); {
	case configdb.Part(c.Key, 1) != "default":
		return nil
	case table == "BGP_GLOBALS" && row["local_asn"] != "":
		line = "router bgp " + row["local_asn"]
	case table == "BGP_PEER_GROUP":
		line = "neighbor " + name + " peer-group"
	case table == "BGP_NEIGHBOR" && configdb.PortOf(c.Key) != "" && row["peer_group_name"] != "":
		line = "neighbor " + name + " interface peer-group " + row["peer_group_name"]
	case table == "BGP_GLOBALS_AF" && row["advertise-all-vni"] == "true":
		line = "advertise-all-vni"
	case table == "BGP_GLOBALS_AF_NETWORK":
		line = "network " + configdb.Part(c.Key, 3)
	case c.Key == configdb.BGPFamily && c.New[configdb.MaxPaths] == "1" && c.Differs(configdb.MaxPaths):
		return v.groupsGone()
	default:
		return nil
	}
	if v.frrLines == nil {
		v.frrLines, v.frrErr = frr.Client{Host: v.Host}.RunningConfig(v.ctx)
	}
	_, missing := errors.AsType[*sonic.MissingError](v.frrErr)
	switch {
	case missing:
		return unknown("%v", v.frrErr)
	case v.frrErr != nil:
		return contradicted("FRR does not answer: %v", v.frrErr)
	case c.New != nil && !v.frrLines[line]:
		return contradicted("FRR's configuration lacks %q", line)
	case c.New == nil && v.frrLines[line]:
		return contradicted("FRR's configuration still has %q", line)
	}
	return nil
}
