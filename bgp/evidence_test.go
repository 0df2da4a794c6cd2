package bgp

import (
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/frr"
)

func TestIPv4ThatIsOnByDefaultHasNoLine(t *testing.T) {
	c := configdb.Change{Key: "BGP_PEER_GROUP_AF|default|SPINES|ipv4_unicast", New: configdb.Fields{"admin_status": "up"}}
	for line, wantFinding := range map[string]bool{"": false, "no neighbor SPINES activate": true} {
		running := frr.Config{{Node: frr.Instance("default"), Family: frr.Family(ipv4Family), Text: line}: true}
		if finding := compareLines(c, statements(c.Key, c.New, true), nil, running); (finding != nil) != wantFinding {
			t.Errorf("with %q the finding is %v", line, finding)
		}
	}
}
