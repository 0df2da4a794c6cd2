package topology

import (
	"strings"
	"testing"

	"ucentral-agent/internal/fabric"
)

const (
	inventory = "hostname,mac,role,asn,gateway\nspine,02:00:00:00:00:01,spine,65000,\nleaf,02:00:00:00:00:0A,leaf,65001,10.0.0.2/29\n"
	cabling   = "device,port,peer,peer-port,speed\nleaf,Ethernet0,spine,Ethernet0,100G\nleaf,Ethernet4,a,nic1,\nb,nic1,leaf,Ethernet8,25000\n"
)

func parse(inventory, cabling string) (Fabric, error) {
	return Parse(fabric.File{Name: "inventory.csv", Content: []byte(inventory)}, fabric.File{Name: "topology.csv", Content: []byte(cabling)})
}

func TestReferenceFabric(t *testing.T) {
	f, err := Load("", "")
	if err != nil {
		t.Fatal(err)
	}
	if len(f.Switches) != 6 || len(f.Cables) != 128 || len(f.NICs()) != 64 || len(f.Uplinks("spine-2")) != 32 {
		t.Errorf("%d switches, %d cables, %d NICs", len(f.Switches), len(f.Cables), len(f.NICs()))
	}
}

func TestNICsSkipTheGateway(t *testing.T) {
	f, err := parse(inventory, cabling)
	if err != nil {
		t.Fatal(err)
	}
	nics := f.NICs()
	if got := nics[0].Address.String() + " " + nics[1].Address.String(); got != "10.0.0.1/29 10.0.0.3/29" {
		t.Errorf("got %s", got)
	}
	if f.Switches[1].Serial() != "02000000000a" || f.Cables[0].Speed != 100000 {
		t.Errorf("got %+v", f)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"65001", "high", "inventory.csv:3"},
		{"/29", "/30", "room for it"},
		{"00:0A", "00:01", "has the MAC"},
		{"Ethernet8", "Ethernet4", "used twice"},
		{"\nb,", "\n../b,", "letters, digits"},
		{"nic1", "enp1s0f0np0-to-leaf", "up to 15"},
		{"100G", "fast", "speed"},
		{"b,nic1,leaf", "b,nic1,lief", "neither b nor lief"},
	} {
		_, err := parse(strings.ReplaceAll(inventory, c.old, c.new), strings.ReplaceAll(cabling, c.old, c.new))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q for %q: got %v, want %q", c.new, c.old, err, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(inventory, cabling)
	f.Fuzz(func(t *testing.T, inventory, cabling string) {
		built, err := parse(inventory, cabling)
		if err != nil {
			return
		}
		for _, nic := range built.NICs() {
			if !nic.Address.Contains(nic.Gateway) || nic.Address.Addr() == nic.Gateway {
				t.Errorf("accepted %+v", nic)
			}
		}
	})
}
