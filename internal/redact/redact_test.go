package redact

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"
)

func TestSecretsGoAndTheRestStays(t *testing.T) {
	clean := string(Message([]byte(`{"unit": {"system-password": "hunter2", "hostname": "leaf-1"}, "uuid": 18446744073709551615,
		"radius": [{"server-key": "hunter2", "key": "hunter2"}], "snmp": {"users": [{"name": "hunter2"}]},
		"BGP_NEIGHBOR": {"default|Ethernet0": {"auth_password": "hunter2"}}, "status": {"result": "hunter2"},
		"diff": [{"key": "PORT|Ethernet0"}, {"field": "auth_password", "found": "hunter2"}], "note": "see https://admin:hunter2@host/x"}`)))
	for _, kept := range []string{"leaf-1", "18446744073709551615", "PORT|Ethernet0", "@host/x"} {
		if !strings.Contains(clean, kept) {
			t.Errorf("%s is gone from %s", kept, clean)
		}
	}
	text := Text(" neighbor Ethernet0 password hunter2\n neighbor Ethernet0 bfd\n")
	if strings.Contains(clean+text, "hunter2") || !strings.Contains(text, "Ethernet0 bfd") {
		t.Errorf("got %s and %q", clean, text)
	}
}

func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"a":[{"token":1}],"b":"password x"}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if clean := Message(text); (clean != nil || json.Valid(text)) && !json.Valid(clean) {
			t.Errorf("%q became %q", text, clean)
		}
	})
}

func TestTextLosesOnlyItsSecrets(t *testing.T) {
	for text, want := range map[string]string{
		`neighbor A password (abc`:                         `neighbor A password (redacted)`,
		`BGP_NEIGHBOR|x auth_password: "a" became "b"`:     `BGP_NEIGHBOR|x auth_password: (redacted)`,
		`asn=1 auth_password="a b" name=x`:                 `asn=1 auth_password=(redacted) name=x`,
		`auth_password: (none) -> (redacted), asn: 1 -> 2`: "",
		`unit.system-password: this agent does not`:        "",
		`open token: no such file`:                         "",
	} {
		if got := Text(text); got != cmp.Or(want, text) {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestJSONKeepsWhatIsNoSecret(t *testing.T) {
	const text = `{"z": {"key": "ptp4l.conf|global", "lacp_key": "auto", "set_community_inline@": "65535:0"}, "a": {"key": "/etc/ucentral/key.pem"}}`
	if got := string(JSON([]byte(text))); got != text {
		t.Errorf("got %s", got)
	}
}
