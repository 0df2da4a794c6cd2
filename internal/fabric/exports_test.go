package fabric

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

const (
	twoSwitches = "hostname,mac,role,rail\nspine-1,02:00:00:00:00:01,spine,\nleaf-1,02:00:00:00:00:11,leaf,1\n"
	fourCables  = `device,port,peer,peer-port,speed,length
leaf-1,Ethernet0,spine-1,Ethernet0,100G,40m
leaf-1,Ethernet4,spine-1,Ethernet4,100G,40m
leaf-1,Ethernet8,spine-1,Ethernet8,100G,40m
leaf-1,Ethernet12,gpu-01,nic1,100G,3m
`
)

func wantProblem(t *testing.T, s sheets, want string) {
	t.Helper()
	if p, _ := s.check(); !strings.Contains(fmt.Sprint(p.Problems), want) {
		t.Errorf("want %q, got %v from\n%s", want, p.Problems, s.topology)
	}
}

func oneCable(headings, cells string) sheets {
	return sheets{twoSwitches, "device,port,peer,peer-port," + headings + "\nleaf-1,Ethernet0,spine-1,Ethernet0," + cells + "\n"}
}

func TestUnitsInOtherColumnsAndHeadings(t *testing.T) {
	for _, c := range []struct {
		headings, cells string
		speed, metres   int
	}{
		{"length,length_unit", "2,km", 0, 2000},
		{"length,length_unit", "300.00,cm", 0, 3},
		{"Length Unit,Length", "Kilometers,0.125", 0, 125},
		{"Cable Length,Cable Length Units", "120,Inches", 0, 4},
		{"length,length_unit", "1,mi", 0, 1610},
		{"length,length_unit", "2km,Kilometres", 0, 2000},
		{"speed,length,length_unit", "100G,,m", 100_000, 0},
		{"Speed,Unit,Length,Unit", "100,Gbps,130,ft", 100_000, 40},
		{"Unit,rack,Length", "U12,r1,7", 0, 7},
		{"Length (ft)", "130", 0, 40},
		{"Length (ft)", "7m", 0, 7},
		{"Length ['],x", "130,", 0, 40},
		{"length_cm", "300", 0, 3},
		{"length_in", "120", 0, 4},
		{"Fibre length in feet", "130", 0, 40},
		{"Distance/km", `"1,5"`, 0, 1500},
		{"length,Length (source)", "7,measured", 0, 7},
		{"length", "130 feet", 0, 40},
		{"length", "130'", 0, 40},
		{"length", "10 ft.", 0, 4},
		{"length", "1 200 m", 0, 1200},
		{"length", `"1,200.5"`, 0, 1201},
		{"speed,length", "1.0000E+05,1.2000E+03", 100_000, 1200},
		{"Speed (Kbps)", "400000000", 400_000, 0},
		{"speed,speed_unit", "1.6,Tb/s", 1_600_000, 0},
		{"Peer speed (Gbit/s)", "200", 200_000, 0},
		{"Port Speed [Mbps]", `"100,000"`, 100_000, 0},
	} {
		p := oneCable(c.headings, c.cells).read()
		if len(p.Problems) > 0 || p.Cables[0].Speed != c.speed || p.Cables[0].Metres != c.metres {
			t.Errorf("%s under %s: %v, %+v", c.cells, c.headings, p.Problems, *append(p.Cables, &Cable{})[0])
		}
	}
	for _, c := range [][3]string{
		{"length,length_unit", "2,furlongs", `topology.csv:2: length "2": cannot read the unit "furlongs"`},
		{"length,length_unit", "2,", `topology.csv:2: length "2": its unit cell is empty`},
		{"length,length_unit", "2m,km", `two units, "m" and "km"`},
		{"Length (m),length_unit", "2,ft", `two units, "m" and "ft"`},
		{"Length (cubits)", "2", `topology.csv:1: cannot read the unit in the heading "Length (cubits)"`},
		{"Length (m),Length (ft)", "2,", "rename one"},
		{"Length (km)", "1.500", "thousands or a fraction"},
		{"Speed (Mbps)", "100", "expected an Ethernet speed"},
	} {
		wantProblem(t, oneCable(c[0], c[1]), c[2])
	}
}

func TestOtherSpellingsGiveTheSameDocuments(t *testing.T) {
	clean := sheets{twoSwitches, fourCables + "leaf-1,Ethernet16,gpu-01,nic2,100G,3m\n"}
	for _, edit := range [][2]string{
		{"spine-1,Ethernet8", "spine-1.dc1.example.net,Ethernet8"},
		{"^leaf-1,Ethernet12", "LEAF-1.example.net.,Ethernet12"},
		{"gpu-01,nic1", "gpu-01.example.net,nic1"},
		{"gpu-01,nic2", "gpu-01.example.net,nic2"},
		{",spine,", ",Spine Switch,"},
		{",spine,", ",SpineRouter,"},
		{",leaf,", ",leaf-switch,"},
		{",leaf,", ",ToR Switch,"},
		{",leaf,", ",BackEndToRRouter,"},
		{"^device,port,peer,peer-port", "side_a_device,side_a_name,side_b_device,side_b_name"},
		{"^device,port,peer,peer-port", "Side A,Termination A,Side B,Termination B"},
	} {
		if saved := clean.edit(edit[0], edit[1]); saved == clean || !bytes.Equal(saved.documents(t), clean.documents(t)) {
			t.Errorf("%s changed nothing, or changed the documents", edit[1])
		}
	}
	p, summary := clean.edit("^spine-1,02", "spine-1.dc1.example.net,02").check()
	if len(p.Problems) > 0 || summary.Servers != 1 || p.Switches[1].count(Spine) != 3 {
		t.Errorf("with the domain in the inventory: %v, %v", p.Problems, summary)
	}
}

func TestNoSwitchPassesForAServer(t *testing.T) {
	clean := sheets{twoSwitches, fourCables}
	for _, name := range []string{"spine1", "Spine_01", "spine01.example.net", "020000000001"} {
		wantProblem(t, clean.edit("spine-1,Ethernet8", name+",p8"), `topology.csv:4: peer "`+name+`": that looks like the switch spine-1 (inventory.csv:2)`)
	}
	for _, end := range []string{"spnie-1,Ethernet8", "spine-27,p8", "spine-1a,p8"} {
		wantProblem(t, clean.edit("spine-1,Ethernet8", end), "looks like a switch such as spine-1")
	}
	qualified := clean.edit("^spine-1,02", "spine-1.dc1,02")
	wantProblem(t, qualified.edit("spine-1,Ethernet8", "spine-1.dc2,p8"), "looks like the switch spine-1.dc1")
	wantProblem(t, qualified.edit("^leaf-1,02", "spine-1.dc2,020000000002,spine,\n$0"), "could be spine-1.dc1 or spine-1.dc2")
	wantProblem(t, clean.edit("^leaf-1,02", "spine-1.dc2,020000000002,spine,\n$0"), "inventory.csv:3: spine-1.dc2 is already listed on line 2, as spine-1")
	wantProblem(t, clean.edit("leaf-1,Ethernet8,spine-1,Ethernet8", "leaf-1,Ethernet8,gpu1,nic2"), "gpu-01 looks like gpu1 on line 4")
	wantProblem(t, clean.edit("spine-1,Ethernet([48])", "gpu-01.dc$1,nic$1"), "gpu-01 could be gpu-01.dc4 or gpu-01.dc8")
	wantProblem(t, clean.edit(",spine,", ",LeafRouter,"), "two readings")
	wantProblem(t, clean.edit(",spine,", ",superspine,"), "needs a pod, since the fabric has super-spines")

	for _, s := range []sheets{
		clean.edit("gpu-01", "leaf-1-gpu-01"),
		clean.edit("gpu-01,nic1", "win-01,Ethernet0"),
		clean.edit("leaf-1", "r1.leaf1").edit("gpu-01", "r1.gpu1"),
		clean.edit("leaf-1", "node-1").edit("gpu-01", "node-2"),
	} {
		if p, summary := s.check(); len(p.Problems) > 0 || summary.Servers != 1 {
			t.Errorf("a server is refused: %v", p.Problems)
		}
	}
}

func TestManagementCablesArePassedOver(t *testing.T) {
	clean := sheets{twoSwitches, fourCables}
	for _, rows := range []string{
		"leaf-1,eth0,oob-1,ge-0/0/1,,3m",
		"leaf-1,eth0,oob-1,ge-0/0/1,1G,3m\nspine-1,console,terminal-1,port1,,3m\ngpu-01,bmc,oob-1,ge-0/0/2,1G,3m",
		"sw9,Gi1/0/1,spine-1.example.net,Management0,1G,",
		"PDU A,Outlet 3,leaf-1,Power Supply 1,,2m\nleaf-1,PSU2,pdu-b,7,,",
		"gpu-01,iDRAC,leaf-1,Ethernet20,1G,3m",
		"gpu-01,eno1,sw9,2,,\nsw9,48,core,1,10G,\nleaf-1,mgmt0,sw9,1,,",
		"gpu-01,eth0,sw8,2,1G,",
		"gpu-01,P1,strip-1,Outlet 4,,",
		"ts-1,ttyS1,leaf-1,Con 0,9600,",
	} {
		s := sheets{twoSwitches, fourCables + rows}
		if !bytes.Equal(s.documents(t), clean.documents(t)) {
			t.Errorf("%q changed the documents", rows)
		}
		want := "topology.csv:6: passed over " + Plural(1+strings.Count(rows, "\n"), "row")
		if p := s.read(); len(p.Notes) != 1 || !strings.HasPrefix(p.Notes[0], want) || len(p.Servers) != 1 {
			t.Errorf("%q: notes %q, %d servers", rows, p.Notes, len(p.Servers))
		}
	}
	wantProblem(t, sheets{twoSwitches, fourCables + "leaf-1,Ethernet20,sw9,49,10G,3m\nleaf-1,eth0,sw9,1,,"}, "topology.csv:6: sw9 has a management cable on line 7")
	if p := clean.edit("gpu-01,nic1", "gpu-01,eth0").edit("leaf-1,Ethernet0", "leaf-1,Eth1").read(); len(p.Cables) != 4 {
		t.Errorf("a server's eth0 or the alias Eth1 is passed over: %v", p.Notes)
	}
}

func TestWholeNumbersAsSpreadsheetsShowThem(t *testing.T) {
	for _, text := range []string{"4.200000102E+09", "4,200,000,102", "4.200.000.102", "4\u202f200\u202f000\u202f102"} {
		if asn, err := parseASN(text); asn != 4_200_000_102 {
			t.Errorf("%s is %d, %v", text, asn, err)
		}
	}
}
