package writer

import (
	"fmt"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
)

func TestBuffermgrdKeepsItsBindingOfAPortWithARealLength(t *testing.T) {
	row := configdb.Fields{"profile": "p"}
	keys, wanted := ownBindings(evidence.Question{
		Config: configdb.DB{"CABLE_LENGTH|AZURE": {"Ethernet0": "0m", "Ethernet4": "40m"}},
		Changes: []configdb.Change{
			{Key: "BUFFER_PG|Ethernet0|3-4", Old: row},
			{Key: "BUFFER_PG|Ethernet4|3-4", Old: row},
			{Key: "BUFFER_PG|Ethernet0|2", New: row},
		},
	})
	if fmt.Sprint(keys) != "[BUFFER_PG|Ethernet0|3-4 BUFFER_PG|Ethernet0|2]" || len(wanted) != 1 || !wanted.Has("BUFFER_PG|Ethernet0|2") {
		t.Errorf("got %q and %v", keys, wanted)
	}
}
