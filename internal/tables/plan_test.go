package tables

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"ucentral-agent/configdb"
)

const session = `
BGP_GLOBALS|default local_asn=1
BGP_GLOBALS_AF|default|ipv4_unicast max_ebgp_paths=64
BGP_NEIGHBOR|default|Ethernet0 name=theirs
`

// rows reads "KEY field=value ..." lines.
func rows(text string) configdb.DB {
	db := configdb.DB{"PORT|Ethernet0": {"admin_status": "up"}}
	for line := range strings.Lines(strings.TrimSpace(text)) {
		words, row := strings.Fields(line), configdb.Fields{}
		for _, pair := range words[1:] {
			field, value, _ := strings.Cut(pair, "=")
			row[field] = value
		}
		db[words[0]] = row
	}
	return db
}

func outline(p *configdb.Plan) string {
	var stages []string
	for _, stage := range p.Stages {
		var words []string
		if stage.RestartBGP {
			words = []string{"restart"}
		}
		for _, c := range stage.Changes {
			words = append(words, map[string]string{configdb.Create: "+", configdb.Update: "~", configdb.Delete: "-"}[c.Edit().Action]+c.Key)
		}
		stages = append(stages, strings.Join(words, " "))
	}
	return strings.Join(stages, ", ") + ": " + string(p.Impact())
}

func TestOrder(t *testing.T) {
	for name, c := range map[string]struct {
		live, target string
		options      configdb.PlanOptions
		want         string
	}{
		"a role change removes the old role first": {
			live: "INTERFACE|Ethernet0\nINTERFACE|Ethernet0|10.0.0.0/31", target: "VLAN|Vlan2\nVLAN_MEMBER|Vlan2|Ethernet0",
			want: "-INTERFACE|Ethernet0|10.0.0.0/31, -INTERFACE|Ethernet0, +VLAN|Vlan2, +VLAN_MEMBER|Vlan2|Ethernet0: briefly lossy",
		},
		"an object outlasts its last user": {
			live: "WRED_PROFILE|a x=1\nQUEUE|Ethernet0|3 wred_profile=a", target: "WRED_PROFILE|b x=1\nQUEUE|Ethernet0|3 wred_profile=b",
			want: "+WRED_PROFILE|b, ~QUEUE|Ethernet0|3, -WRED_PROFILE|a: hitless",
		},
		"an overlapping range goes before its successor": {
			live: "BUFFER_PG|Ethernet0|3-4 profile=NULL", target: "BUFFER_PG|Ethernet0|3 profile=NULL",
			want: "-BUFFER_PG|Ethernet0|3-4, +BUFFER_PG|Ethernet0|3: briefly lossy",
		},
		"PFC stops before its headroom goes, and buffermgrd gets the port back last": {
			live:   "CABLE_LENGTH|A Ethernet0=0m\nBUFFER_PG|Ethernet0|3-4 profile=NULL\nPORT_QOS_MAP|Ethernet0 pfc_enable=3,4\nPFC_WD|Ethernet0 x=1\nPFC_WD|GLOBAL x=1",
			target: "CABLE_LENGTH|A Ethernet0=5m",
			want:   "-PFC_WD|Ethernet0, -PORT_QOS_MAP|Ethernet0, -BUFFER_PG|Ethernet0|3-4, ~CABLE_LENGTH|A: briefly lossy",
		},
		"a field's default is written before the field goes": {
			live: "PORT|Ethernet0 mtu=4000", target: "PORT|Ethernet0", want: "~PORT|Ethernet0, ~PORT|Ethernet0: hitless",
		},
		"a new ASN lifts what hangs on it": {
			live: session, target: strings.Replace(session, "asn=1", "asn=2", 1),
			want: "-BGP_NEIGHBOR|default|Ethernet0, -BGP_GLOBALS_AF|default|ipv4_unicast, -BGP_GLOBALS|default, " +
				"+BGP_GLOBALS|default, +BGP_GLOBALS_AF|default|ipv4_unicast, +BGP_NEIGHBOR|default|Ethernet0: resets sessions",
		},
		"the restart comes after the rows": {
			live: "BGP_NEIGHBOR|10.0.0.1 asn=1", target: configdb.Metadata + " mode=x\nBGP_GLOBALS|default local_asn=1", options: configdb.PlanOptions{RestartBGP: true},
			want: "-BGP_NEIGHBOR|10.0.0.1, +DEVICE_METADATA|localhost, +BGP_GLOBALS|default, restart: restarts a service",
		},
		"ARS on a live session narrows the routes around it": {
			live: session, target: session + "ARS_INTERFACE|Ethernet0 x=1", options: configdb.PlanOptions{Rules: []configdb.Rule{{Set: configdb.Fields{configdb.MaxPaths: "64"}}}},
			want: "~" + configdb.BGPFamily + ", +ARS_INTERFACE|Ethernet0, ~" + configdb.BGPFamily + ": briefly lossy",
		},
	} {
		live, target := rows(c.live), rows(c.target)
		changes, _, err := Kinds.Settle(live, target, nil)
		if got := outline(Kinds.Plan(live, target, changes, c.options)); got != c.want || err != nil {
			t.Errorf("%s: %v\n got %s\nwant %s", name, err, got, c.want)
		}
	}
}

func TestSettle(t *testing.T) {
	live, target := rows("SCHEDULER|ours x=1\nQUEUE|Ethernet0|0 scheduler=ours"), rows("QUEUE|Ethernet0|0 scheduler=ours\nQUEUE|Ethernet4|0 x=1")
	if changes, dependents, err := Kinds.Settle(live, target, nil); len(changes) != 0 || err != nil || !slices.Equal(dependents, []configdb.Dependent{{Key: "QUEUE|Ethernet0|0", Needs: "SCHEDULER|ours"}}) {
		t.Errorf("a row in use should stay, and a missing port get none: %v, %v, %v", changes, dependents, err)
	}
	_, _, err := Kinds.Settle(rows("VLAN|Vlan2"), rows("BUFFER_PROFILE|p pool=gone"), nil)
	if missing, ok := errors.AsType[*configdb.MissingError](err); !ok || missing.Referent != "BUFFER_POOL|gone" {
		t.Errorf("got %v", err)
	}
}

func TestBaselineRestoresNothingThatWouldDangle(t *testing.T) {
	before := rows("PORT|Ethernet4\nINTERFACE|Ethernet4\nINTERFACE|Ethernet4|10.0.0.0/31\nSCHEDULER|stock x=1\nQUEUE|Ethernet0|0 scheduler=stock y=1")
	rules := []configdb.Rule{
		{Keys: []string{"INTERFACE|Ethernet4|10.0.0.0/31", "INTERFACE|Ethernet4"}, Aside: true},
		{Keys: []string{"QUEUE|Ethernet0|0"}, Unset: []string{"scheduler"}},
	}
	live, owned := configdb.Overlay(before, rules), configdb.Take(before, rules, nil)
	if !Kinds.Baseline(live, owned).Equal(before) {
		t.Errorf("not restored: %v", Kinds.Baseline(live, owned))
	}
	delete(live, "PORT|Ethernet4")
	delete(live, "SCHEDULER|stock")
	if got := Kinds.Baseline(live, owned); !got.Equal(live) {
		t.Errorf("restored %v", configdb.Diff(live, got))
	}
}

func TestALAGThatIsMadeAgainFirstLeavesThepinning(t *testing.T) {
	const pinning, lag, foreign = "ACL_TABLE|UC_PINNING", "PORTCHANNEL|PortChannel1", "ACL_TABLE|DATA"
	live := configdb.DB{lag: {"min_links": "1"}, pinning: {"ports@": "PortChannel1"}, foreign: {"ports@": "PortChannel1"}}
	target := maps.Clone(live)
	target[lag] = configdb.Fields{"min_links": "2"}
	plan := Kinds.Plan(live, target, configdb.Diff(live, target), configdb.PlanOptions{})
	if first := plan.Stages[0].Changes[0]; first.Key != pinning || first.New != nil || plan.Lifted.Has(foreign) {
		t.Errorf("stages: %+v", plan.Stages)
	}
}
