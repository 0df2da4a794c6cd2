package configdb

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// rows reads "KEY field=value ..." lines.
func rows(text string) DB {
	db := DB{"PORT|Ethernet0": {"admin_status": "up"}}
	for line := range strings.Lines(strings.TrimSpace(text)) {
		words, row := strings.Fields(line), Fields{}
		for _, pair := range words[1:] {
			field, value, _ := strings.Cut(pair, "=")
			row[field] = value
		}
		db[words[0]] = row
	}
	return db
}

func TestCagesKeepTheirNumbersDuringABreakout(t *testing.T) {
	db := rows("PORT|Ethernet0 index=0\nPORT|Ethernet4 index=1\nPORT|Ethernet6 index=1\nPORT|Ethernet8 index=2\nPORT|Ethernet-Rec0 index=9 role=Rec")
	ports := NewPorts(db, nil)
	if got := Names(ports.match("2-3")); !slices.Equal(got, []string{"Ethernet4", "Ethernet6", "Ethernet8"}) || len(ports.match("*")) != 4 {
		t.Errorf("2-3 is %v", got)
	}
	maps.DeleteFunc(db, func(_ string, row Fields) bool { return row["index"] == "1" })
	if got := Names(NewPorts(db, ports.Cages).match("2-3")); !slices.Equal(got, []string{"Ethernet8"}) {
		t.Errorf("with cage 2 empty, 2-3 is %v", got)
	}
}

func FuzzParseJSON(f *testing.F) {
	f.Add(`{"PORT": {"Ethernet0": {"mtu": 9100, "list": ["a", "b"]}}, "VLAN|Vlan2": {"NULL": "NULL"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		db, err := ParseJSON([]byte(text))
		if err != nil {
			return
		}
		if again, err := ParseJSON(db.JSON()); err != nil || len(again) != len(db) {
			t.Errorf("%v does not survive saving: %v", db, err)
		}
	})
}

func FuzzLoadModel(f *testing.F) {
	f.Add(`module m { grouping g { uses g; leaf a; } container m { container T { list L { uses p:g; } } } }`)
	f.Fuzz(func(t *testing.T, text string) {
		model, err := LoadModel(fstest.MapFS{"m.yang": {Data: []byte(text)}})
		if err == nil && model.HasField("T|x", "a") && !model.HasRow("T|x") {
			t.Error("a field is modelled, but not its row")
		}
	})
}
