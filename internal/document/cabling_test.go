package document

import (
	"fmt"
	"strings"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/fabric/cabling"
)

// The aliases are those of Arista's 7050QX: Ethernet4 is the name of the second port, and the alias of the fourth.
func TestPeerPortThatIsAlsoAnAlias(t *testing.T) {
	db := configdb.DB{configdb.Metadata: {"hostname": "leaf-1"}}
	for n := range 4 {
		db[fmt.Sprint("PORT|Ethernet", 4*n)] = configdb.Fields{"alias": fmt.Sprint("Ethernet", n+1), "index": fmt.Sprint(n + 1), "speed": "100000"}
	}
	for _, c := range []struct {
		planned, id, description string
		want                     cabling.State
	}{
		{"Ethernet4", "Ethernet4", "Ethernet12 to leaf-2 Ethernet0", cabling.WrongPort},
		{"Ethernet4", "Ethernet4", "Ethernet12", cabling.WrongPort},
		{"Ethernet4", "Ethernet4", "a link to leaf-2", cabling.WrongPort},
		{"Ethernet4", "Ethernet2", "Ethernet4", cabling.Correct},
		{"Ethernet4", "Ethernet2", "a link to leaf-1", cabling.Correct},
		{"Ethernet3", "Ethernet3", "Ethernet8", cabling.Correct},
		{"Ethernet4 Ethernet3", "Ethernet4", "Ethernet12", cabling.Correct},
		{"Ethernet4 Ethernet3", "Ethernet2", "Ethernet4", cabling.WrongPort},
	} {
		var entries []string
		for i, port := range strings.Fields(c.planned) {
			entries = append(entries, fmt.Sprintf(`{"port": "%d", "peer": "spine-1", "peer-port": %q}`, i+1, port))
		}
		text := `{"uuid": 2, "third-party": {"fabric": {"version": 1, "cabling": [` + strings.Join(entries, ",") + `]}}}`
		cables := Translate([]byte(text), &configdb.Facts{DB: db, Ports: configdb.NewPorts(db, nil)}).Cabling
		heard := cabling.Link{Neighbour: cabling.Neighbour{System: "spine-1", PortID: c.id, PortDescription: c.description}}
		if v := cabling.Check(cables, map[string]cabling.Link{"Ethernet0": heard})[0]; v.State != c.want {
			t.Errorf("%+v: %s (%s)", c, v.State, v.Text)
		}
	}
}
