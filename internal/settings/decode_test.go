package settings

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"ucentral-agent/internal/testenv"
)

func TestSettingsWithOneReadingAreTaken(t *testing.T) {
	for text, plain := range map[string]string{
		"version: \"1\"\nconfig-save: \"false\"\nprobation: 30\nallow-commands: none\ngnmi: off\n": "config-save: false\nprobation: 30s\n",

		"server: None\nmetrics: false\nint: 'OFF'\nupload-ca: none\nallow-commands: [none]\ncert: ''\ndrift: default": "",
		"bmp: 'Yes'\nconfig-save: 0\npause-unit: Quanta\nvrf: MGMT":                                                   "bmp: true\nconfig-save: false\npause-unit: quanta\nvrf: mgmt",
		"probation: '1 min'\nevidence-timeout: 5 Seconds\nalarm-clear-after: 0s":                                      "probation: 1m\nevidence-timeout: 5s",
		"allow-commands: trace, script\nmetrics: 9101":                                                                "allow-commands: [trace, script]\nmetrics: ':9101'",
		"int: {listen: 32766, sources: 10.0.0.0/8, udp-port: 1e4, dscp: '026'}":                                       "int: {listen: ':32766', sources: [10.0.0.0/8], udp-port: 10000, dscp: 26}",
		"int: {probe-marker: '0xfe', latency-unit-ns: '2.5', drop-reasons: {'7': full}}":                              "int: {probe-marker: 254, latency-unit-ns: 2.5, drop-reasons: {7: full}}",
		"<<: {drift: report, bmp: true}\nbmp: false\nserial: 020000000011":                                            "drift: report\nserial: '020000000011'",
	} {
		want := defaults()
		if err := yaml.Unmarshal([]byte(plain), &want); err != nil {
			t.Fatal(err)
		}
		if got, err := parseSettings([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q is %+v, %v; want %+v", text, got, err, want)
		}
	}
}

func TestWrongSettingsNameKeyValueAndWhatIsAccepted(t *testing.T) {
	for text, want := range map[string]string{
		"bmp: true\nprobation: soon":      `line 2: probation: found "soon", expected a time such as 30s`,
		"config-save: maybe\nversion: v1": "line 1: config-save: found \"maybe\", expected true or false\nline 2: version: found \"v1\"",
		"gnmi: on":                        `gnmi: found "on", expected off, or some of the keys allow-anonymous,`,
		"int:\n  udp-port: 9.000":         `line 2: int.udp-port: found "9.000", expected a whole number`,
		"int: {drop-reasons: {a: b}}":     `int.drop-reasons: found "a", expected a whole number`,
		"server: [a, b]":                  "server: found a list, expected none, or a host",
		"vrf: none":                       `vrf: found "none", expected mgmt, default for no VRF`,
		"cert: none":                      `cert: found "none", expected the path`,
		"gnmi:\n  port:\n    a: 1":        `line 2: there is no setting "gnmi.port"; known here: allow-anonymous,`,
		"- server":                        "line 1: found a list, expected keys with values",
	} {
		if _, err := parseSettings([]byte(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestSaveTakesTheManualsWords(t *testing.T) {
	for _, c := range []struct {
		text   string
		change Setting
		want   string
	}{
		{"server: gw\n", Setting{"server", "none"}, "server:\n"},
		{"allow-commands: [trace]\n", Setting{"allow-commands", "None"}, "allow-commands:\n"},
		{"int:\n  dscp: 3\n", Setting{"int", "off"}, "int:\n"},
		{"int: off\n", Setting{"int.dscp", "3"}, "int:\n  dscp: 3\n"},
		{"int: off\n", Setting{"int.dscp", ""}, "int: off\n"},
		{"bmp: true\n", Setting{"bmp", "off"}, "bmp: off\n"},
	} {
		host := hostWith(t, c.text)
		_, err := Save(host, c.change)
		if got := string(testenv.ReadFile(t, host.Path(filePath))); got != c.want || err != nil {
			t.Errorf("%v in %q: got %q, %v", c.change, c.text, got, err)
		}
	}
}

func TestLookupShowsTheValuesInForce(t *testing.T) {
	s, err := parseSettings([]byte("server: gw.example.net:15002\nint: {dscp: 3}"))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"alarm-clear-after": "15s", "server-name": "gw.example.net", "int.ifa-protocol": "253", "int.dscp-mask": "63", "int.latency-unit-ns": "1",
	} {
		if node, err := s.Lookup(name); err != nil || node.Value != want {
			t.Errorf("%s is %v, %v; want %s", name, node, err, want)
		}
	}
}

// What `config get` prints must load, and mean the same.
func FuzzSettings(f *testing.F) {
	f.Add("server: gw\nprobation: 30\nint: {listen: 1, sources: '::1', dscp: '0x3', drop-reasons: {7: a}}\n<<: {bmp: on}")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := parseSettings([]byte(text))
		if err != nil {
			return
		}
		shown, _ := yaml.Marshal(s)
		if _, err := parseSettings(shown); err != nil {
			t.Errorf("%s: %v", shown, err)
		}
	})
}
