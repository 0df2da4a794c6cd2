package document_test

import (
	"testing"
	"testing/fstest"

	"ucentral-agent/configdb"
)

func TestNTPRunsInTheVRFOfItsServers(t *testing.T) {
	model, err := configdb.LoadModel(fstest.MapFS{"n.yang": {Data: []byte(
		`module n { container n { container NTP { container global { leaf vrf; } } container NTP_SERVER { list L { leaf key; } } } }`)}})
	if err != nil {
		t.Fatal(err)
	}
	on := func(managementVRF, source, server, want string) portCase {
		return portCase{
			rows: configdb.DB{
				"MGMT_VRF_CONFIG|vrf_global": {"mgmtVrfEnabled": managementVRF}, "NTP|global": {"vrf": "default", "src_intf": source},
				"STATIC_ROUTE|default|10.7.0.0/16": {"nexthop": "10.0.0.1"}, "STATIC_ROUTE|0.0.0.0/0": {"nexthop": "10.0.0.1"},
			},
			image: configdb.Image{Model: model}, text: `{"services": {"ntp": {"servers": ["` + server + `"]}}}`, want: []string{"NTP|global vrf=" + want},
		}
	}
	runCases(t, map[string]portCase{
		"the factory's row":       on("true", "eth0", "192.168.0.1", "mgmt"),
		"a name":                  on("true", "", "time.example.org", "mgmt"),
		"no management VRF":       on("false", "eth0", "192.168.0.1", "default"),
		"a source on the panel":   on("true", "Loopback0", "192.0.2.1", "default"),
		"a server on the panel":   on("true", "eth0", "10.0.0.1", "default"),
		"a server behind a route": on("true", "eth0", "10.7.0.1", "default"),
	})
}
