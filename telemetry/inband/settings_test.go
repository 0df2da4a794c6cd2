package inband

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestSettings(t *testing.T) {
	for text, want := range map[string][]string{
		`{}`: nil,
		`{listen: ":32766", sources: [10.1.0.7/24, "fd00::1", " 10.2.0.1"], dscp: 0x17, probe-marker: 0xaaaaaaaabbbbbbbb, drop-reasons: {71: full}}`: nil,
		`{listen: "[::1]:32766"}`: {"int.sources: found nothing"},
		`{listen: "32766", sources: [spine-1], dscp: 64, udp-port: 4791}`: {
			"int.udp-port: found 4791", "int.dscp: found 64, want 0 to 63", `int.listen: found "32766"`, `int.sources[0]: found "spine-1"`,
		},
		`{dscp-mask: 1, latency-unit-ns: .nan, ifa-protocol: 17, drop-reasons: {300: x}}`: {
			"int.latency-unit-ns", "int.drop-reasons: found 300", "int.ifa-protocol", "int.dscp: found nothing",
		},
	} {
		var settings Settings
		decoder := yaml.NewDecoder(strings.NewReader(text))
		decoder.KnownFields(true)
		if err := decoder.Decode(&settings); err != nil {
			t.Fatal(err)
		}
		var got []string
		if err := settings.Validate(); err != nil {
			got = strings.Split(err.Error(), "\n")
		}
		if len(got) != len(want) {
			t.Fatalf("%s: got %q, want %q", text, got, want)
		}
		for i := range want {
			if !strings.HasPrefix(got[i], want[i]) {
				t.Errorf("%s: got %q, want %q", text, got[i], want[i])
			}
		}
	}
}
