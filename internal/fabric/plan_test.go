package fabric

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"ucentral-agent/internal/testenv"
)

// TestMain seeds the property tests, unless the command line does.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

// sheets is the text of a plan's two files.
type sheets struct{ inventory, topology string }

func reference(t testing.TB) sheets {
	return sheets{string(testenv.ReadFile(t, testenv.Repo("examples/inventory.csv"))), string(testenv.ReadFile(t, testenv.Repo("examples/topology.csv")))}
}

// edit replaces a pattern in both files.
func (s sheets) edit(pattern, with string) sheets {
	re := regexp.MustCompile("(?m)" + pattern)
	return sheets{re.ReplaceAllString(s.inventory, with), re.ReplaceAllString(s.topology, with)}
}

func (s sheets) read() *Plan {
	return Read(File{"inventory.csv", []byte(s.inventory)}, File{"topology.csv", []byte(s.topology)})
}

func (s sheets) check(accept ...Kind) (*Plan, Summary) {
	p := s.read()
	p.Assign(DefaultPools(), nil)
	return p, p.Check(accept...)
}

func (s sheets) documents(t *testing.T) (all []byte) {
	t.Helper()
	p, _ := s.check()
	if len(p.Problems) > 0 {
		t.Fatal(p.Problems)
	}
	for _, d := range p.Switches {
		all = append(all, Document(d, DefaultStyle()).Text()...)
	}
	return all
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := reference(t)
	want := clean.documents(t)
	for name, edit := range map[string][2]string{
		"byte-order mark": {`\A`, "\ufeff"},
		"semicolons":      {",", ";"},
		"tabs":            {",", "\t"},
		"CRLF":            {"\n", "\r\n"},
		"CR":              {"\n", "\r"},
		"title":           {`\A`, "Hall 2, \"final\" plan\n,,,\n"},
		"blank rows":      {"\n", "\n,,,\n \n"},
		"comments":        {"^leaf-2,", "# second rail\nleaf-2,"},
		"quotes":          {`[^,\n]+`, ` "$0"`},
		"headings":        {"^device,port,peer,peer-port,speed,length", "Device,PORT,Peer,Peer Port,Speed,Length (m)"},
		"units in words":  {",speed,length", ",Speed (Gb/s),Cable length (meters)"},
		"column order":    {`^([^,\n]*),(.*)$`, "$2,$1"},
		"extra column":    {`^(.+)$`, "$1,rack"},
		"Cisco MAC":       {`02:00:00:00:00:`, "0200.0000.00"},
		"short MAC":       {`02:00:00:00:00:`, "2-0-0-0-0-"},
		"both ends":       {`^(leaf-\d),(\w+),([\w-]+),(\w+),(.*)$`, "$0\n$3,$4,$1,$2,$5"},
		"half at one end": {`^(leaf-\d),(\w+),([\w-]+),(\w+),(\w+),(\w+)$`, "$1,$2,$3,$4,$5,\n$3,$4,$1,$2,,$6"},
		"letter case":     {",leaf,", ",Leaf,"},
		"host case":       {`,spine-1,`, ",SPINE-1,"},
		"speeds":          {"100G,40m", "100 Gb/s,131ft"},
		"bare numbers":    {"100G,5m", `100,"4,5"`},
		"floats":          {",(65101|101),", ",$1.0,"},
		"bare loopback":   {"/32", ""},
	} {
		t.Run(name, func(t *testing.T) {
			saved := clean.edit(edit[0], edit[1])
			if saved == clean || !bytes.Equal(saved.documents(t), want) {
				t.Error("the edit changed nothing, or changed the documents")
			}
		})
	}
}

func TestProblemsNameFileAndLine(t *testing.T) {
	for _, c := range []struct {
		pattern, with string
		kind          Kind
		want          string
	}{
		{"leaf-1,Ethernet4,", "leaf-1,ethernet0,", Duplicate, "topology.csv:3: leaf-1 ethernet0 is used twice: here for spine-1 Ethernet4, and on line 2"},
		{"gpu-02,nic1", "gpu-01,nic1", Duplicate, "topology.csv:19: gpu-01 nic1 is used twice"},
		{"00:12,", "00:11,", Duplicate, "inventory.csv:5: leaf-2 has the MAC 02:00:00:00:00:11, as does leaf-1 on line 4"},
		{"^leaf-1,02.*", "$0\nLEAF-1,020000000099,leaf,1,,,,", Duplicate, "inventory.csv:5: LEAF-1 is already listed on line 4"},
		{"65102", "65000", Duplicate, "inventory.csv:5: leaf-2 has ASN 65000"},
		{`10.1.0.12/`, "10.1.0.11/", Addressing, "inventory.csv:5: the loopback 10.1.0.11/32 of leaf-2 duplicates"},
		{`10.10.2.1/25`, "10.10.1.65/26", Addressing, "inventory.csv:5: the gateway 10.10.1.65/26 of leaf-2 overlaps the gateway 10.10.1.1/25 of leaf-1"},
		{`10.1.0.2/`, "10.10.4.9/", Addressing, "inventory.csv:3: the loopback 10.10.4.9/32 of spine-2 overlaps"},
		{`10.10.2.1/25`, "10.10.2.1/28", Addressing, "inventory.csv:5: the subnet 10.10.2.0/28 is too small: it has room for 13 NICs, and leaf-2 has 16"},
		{`10.10.2.1/25`, "10.10.2.0/25", Unreadable, "such as 10.10.2.1/25"},
		{`^leaf-3,\w+,spine-2.*`, "", Shape, "inventory.csv:6: leaf-3 misses spine-2"},
		{`^leaf-3,\w+,spine.*`, "", Shape, "inventory.csv:6: leaf-3 has no cable to any spine"},
		{`^leaf-[12],\w+,spine-2.*|^leaf-[34],\w+,spine-1.*`, "", Shape, "leaf-3 shares no spine with leaf-1"},
		{`^leaf.*,spine-2.*`, "", Shape, "inventory.csv:3: every leaf misses the spine spine-2"},
		{`leaf-1,Ethernet0,spine-1,Ethernet0`, "leaf-1,Ethernet0,leaf-2,etp99", Shape, "topology.csv:2: leaf-1 and leaf-2 are both"},
		{`leaf-1,Ethernet0,`, "laef-1,Ethernet0,", Shape, "topology.csv:2: laef-1 is not in the inventory"},
		{`leaf-1,Ethernet64,`, "laef-1,Ethernet64,", Mismatch, "topology.csv:18: neither laef-1 nor gpu-01"},
		{`,leaf,2,`, ",leaf,,", Shape, "inventory.csv:5: leaf-2 is a leaf, and needs a rail"},
		{`^leaf-1,Ethernet0,.*`, "$0\nspine-1,Ethernet0,leaf-1,Ethernet0,400G,40m", Mismatch, "topology.csv:3: unequal speeds"},
		{`^leaf-1,Ethernet0,.*`, "$0\nspine-1,Ethernet0,leaf-1,Ethernet0,100G,4m", Mismatch, "topology.csv:3: the cable"},
		{`^leaf-1,Ethernet0,.*`, "", Oversubscription, "inventory.csv:4: leaf-1 is oversubscribed 1.07:1"},
		{`(gpu-01,nic1),100G`, "$1,400G", Oversubscription, "1.19:1"},
		{`(?s)gpu-01,nic1(.*)gpu-01,nic2`, "gpu-01,nic2${1}gpu-01,nic1", RailPattern, "topology.csv:18: gpu-01 nic2 is on rail 1 (leaf-1), but other servers have nic2 on rail 2"},
		{`.*gpu-05,nic3.*`, "", RailPattern, "topology.csv:22: gpu-05 is not in the inventory, so it is a server, but it has 0 NICs on rail 3"},
		{"65101", `"65,101"`, Unreadable, `inventory.csv:4: asn "65,101"`},
		{"65101", "4.2E+09", Unreadable, "rounded"},
		{"65101", "1.0", Unreadable, "asdot"},
		{"02:00:00:00:00:11", "20000000011", Unreadable, "inventory.csv:4: mac"},
		{"gpu-01,nic1,100G,5m", "gpu-01,nic1,100G,2,5m", Unreadable, "topology.csv:18: 7 cells under 6 headings"},
		{"gpu-01,nic1,100G,5m", "gpu-01,nic1,100G,1.000m", Unreadable, "thousands"},
		{"gpu-01,nic1,100G", "gpu-01,nic1,100M", Unreadable, "Ethernet speed"},
		{"gpu-01,nic1", `gpu-01,"nic1`, Unreadable, "topology.csv:18: "},
		{"gpu-01,nic1", "=1+1,nic1", Unreadable, "topology.csv:18: peer"},
		{"^leaf-1,02", "../leaf-1,02", Unreadable, "inventory.csv:4: hostname"},
		{"leaf-1,Ethernet64,", "leaf-1,Ethernet*,", Unreadable, "one port's name"},
		{"leaf-1,Ethernet64,", "leaf-1,17-18,", Unreadable, "name or alias"},
		{",peer-port,", ",remote,", Unreadable, "topology.csv:1: no column named peer-port"},
		{",speed,", ",Port,", Unreadable, "rename one"},
		{`(?s)\n.*`, "", Unreadable, "no rows"},
	} {
		s := reference(t).edit(c.pattern, c.with)
		p, _ := s.check()
		if !slices.ContainsFunc(p.Problems, func(p Problem) bool { return p.Kind == c.kind && strings.Contains(p.Error(), c.want) }) {
			t.Errorf("%s to %q: want %s %q, got %v", c.pattern, c.with, c.kind, c.want, p.Problems)
		}
		if c.kind == Oversubscription || c.kind == RailPattern {
			if p, _ := s.check(c.kind); len(p.Problems) > 0 || !strings.Contains(fmt.Sprint(p.Notes), "accepted") {
				t.Errorf("accepting %s left %v, with notes %v", c.kind, p.Problems, p.Notes)
			}
		}
	}
}

func TestAPlanListsAllItsProblems(t *testing.T) {
	p, _ := reference(t).edit("00:12,", "00:11,").edit("10.10.3.1/25", "10.10.3.1/29").edit("gpu-16,nic4,100G", "gpu-16,nic4,fast").check()
	if len(p.Problems) != 3 {
		t.Error(p.Problems)
	}
}

func TestPodsAddressesAndBreakoutsAreChecked(t *testing.T) {
	if got := fmt.Sprint([]string{podName("Pod 01"), podName("1.0"), podName("1.1"), podName("pod-A")}); got != "[1 1 1.1 a]" {
		t.Error(got)
	}
	p, _ := sheets{
		"hostname,mac,role,rail,address\ns,020000000001,spine,,192.0.2.1/24\nl,020000000002,leaf,1,192.0.2.1\n",
		"device,port,peer,peer-port,speed,breakout,peer-breakout\nl,e0,s,e0,200G,4x100G,2x200G[100G]\n",
	}.check()
	if got := fmt.Sprint(p.Problems); len(p.Problems) != 2 || !strings.Contains(got, "as does s") || !strings.Contains(got, "l e0 is broken out as 4x100G") {
		t.Error(got)
	}
}

func TestAFabricGrowsAThirdTier(t *testing.T) {
	const pod = "hostname,mac,role,rail,pod\ns,020000000001,spine,,%s\nl,020000000002,leaf,1,%[1]s\n"
	earlier := ReadInventory(File{"", fmt.Appendf(nil, pod, "")}).Assign(DefaultPools(), nil)
	now := ReadInventory(File{"", fmt.Appendf(nil, pod+"top,020000000003,super-spine\n", "1")}).Assign(DefaultPools(), earlier)
	if now["s"] != earlier["s"] || now["top"].ASN == now["s"].ASN {
		t.Error(now)
	}
}

// With pools this small, names collide, and only the record keeps a value in place.
func TestAssignmentsSurviveNewSwitchesAnywhere(t *testing.T) {
	pools := DefaultPools()
	pools.ASNs, pools.Loopbacks, pools.Gateways = Range{65000, 65040}, prefix("10.0.0.0/26"), prefix("10.0.0.0/18")
	rapid.Check(t, func(t *rapid.T) {
		var rows []string
		var earlier Assignments
		for i, name := range rapid.SliceOfNDistinct(rapid.StringMatching(`[a-c][1-9]?`), 1, 20, rapid.ID).Draw(t, "names") {
			role := rapid.SampledFrom([]string{"leaf,1", "spine,"}).Draw(t, "role")
			rows = slices.Insert(rows, rapid.IntRange(0, i).Draw(t, "place"), fmt.Sprintf("%s,%012x,%s", name, i, role))
			p := ReadInventory(File{"", []byte("hostname,mac,role,rail\n" + strings.Join(rows, "\n"))})
			now := p.Assign(pools, earlier)
			checker{p}.checkASNs()
			checker{p}.checkAddresses()
			if len(p.Problems) > 0 || len(now) != len(rows) {
				t.Fatal(p.Problems, now)
			}
			for name, was := range earlier {
				if now[name] != was {
					t.Fatalf("%s went from %v to %v", name, was, now[name])
				}
			}
			earlier = now
		}
	})
}

func TestAssignmentsDoNotDependOnTheRowsAbove(t *testing.T) {
	blank := reference(t).edit(`,65\d+,.*`, ",,,,")
	before := blank.read().Assign(DefaultPools(), nil)
	after := blank.edit("^leaf-1,02", "leaf-0,020000000099,leaf,1,,,,\nspine-3,020000000098,spine,,,,,\n$0").read().Assign(DefaultPools(), nil)
	for name, was := range before {
		if after[name] != was {
			t.Errorf("%s went from %v to %v", name, was, after[name])
		}
	}
	if leaf := before["leaf-2"]; len(after) != 8 || leaf.VLAN != 102 || leaf.ASN != before["leaf-1"].ASN+1 || before["spine-2"].ASN != 4_200_000_000 {
		t.Errorf("got %v", before)
	}
}

func TestThePoolsKeepTheirRecord(t *testing.T) {
	blank, dir, options := reference(t).edit(`,65\d+,.*`, ",,,,"), t.TempDir(), DefaultOptions()
	var p *Plan
	generate := func(dir string) (string, error) {
		p = blank.read()
		_, ledger, err := p.Complete(dir, options)
		if err != nil || len(p.Problems) > 0 {
			return fmt.Sprint(p.Problems), err
		}
		return string(Document(p.Find("leaf-4"), options.Style).Text()), ledger.Save()
	}
	first, _ := generate(dir)
	if len(p.Notes) != 1 || !strings.Contains(p.Notes[0], "hash seed") {
		t.Errorf("notes %q", p.Notes)
	}
	options.Pools.Gateways = prefix("172.16.0.0/23")
	if again, err := generate(dir); again != first || err != nil || !strings.Contains(fmt.Sprint(p.Notes), "not from these pools for leaf-1") {
		t.Errorf("another pool changed a document, or went unmentioned: %v %q\n%s", err, p.Notes, again)
	}
	if got, _ := generate(t.TempDir()); !strings.Contains(got, "inventory.csv:6: the gateway pool 172.16.0.0/23 has no /24 left for leaf-3") {
		t.Errorf("got %s", got)
	}
	for _, damaged := range []string{"", `{"format":2}`, `{"format":1,"switches":{"leaf-1":{"gateway":"::1/64"}}}`} {
		testenv.WriteFile(t, filepath.Join(dir, LedgerName), damaged, 0o644)
		if _, err := generate(dir); err == nil {
			t.Errorf("took the record %q", damaged)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("hostname,mac,role,rail,asn,gateway\ns,020000000001,spine\nl,020000000002,leaf,1,7,10.0.0.1/24\n",
		"device;port;peer;peer-port;speed;length\nl;e0;s;e0;100G;3m\ns;e0;l;e0\nl;e1;g;nic1\n")
	f.Fuzz(func(t *testing.T, inventory, topology string) {
		p, summary := sheets{inventory, topology}.check()
		if p.Whole() {
			checkXML(t, p.Draw(summary))
		}
		for _, s := range p.Switches {
			if document := Document(s, DefaultStyle()).Text(); !json.Valid(document) {
				t.Errorf("not JSON: %s", document)
			}
		}
	})
}

func prefix(text string) netip.Prefix { return netip.MustParsePrefix(text) }
