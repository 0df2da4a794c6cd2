package schema

import (
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"ucentral-agent/internal/testenv"
)

// documentWith returns a document that holds only one value.
func documentWith(path, value string) string {
	for _, part := range slices.Backward(strings.Split(path, ".")) {
		key, isList := strings.CutSuffix(part, "[]")
		if isList {
			value = "[" + value + "]"
		}
		value = `{"` + key + `":` + value + `}`
	}
	return value
}

func TestLimitsAgreeWithTheGatewaysSchema(t *testing.T) {
	gateway, err := jsonschema.NewCompiler().Compile(testenv.Reference(t, "data/ucentral/schemas/owgw-builtin-switch.schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	values := strings.Fields(`0 1 3 4 59 60 99 100 1279 1280 1500 1501 4050 4051 9100 25000 40000 65535 65536 100000 400000
		"100" "1500" "full" "Full" "half" "upstream" "downstream" "802.1q" "802.1ad" "tagged" "un-tagged" "auto"
		"static" "dynamic" "none" "tcp" "udp" "UDP" "lldp" "clients" "ssids" "tid-stats"`)
	for _, limit := range limits() {
		for _, value := range values {
			document := documentWith(limit.path, value)
			instance, err := jsonschema.UnmarshalJSON(strings.NewReader(document))
			if err != nil {
				t.Fatal(err)
			}
			refusal, problems := gateway.Validate(instance), Check([]byte(document))
			if (refusal != nil) != (len(problems) > 0) {
				t.Errorf("%s: the gateway says %v, and Check %v", document, refusal, problems)
			}
		}
	}
}

func TestAWarningNamesThePlaceAndTheKeyToUse(t *testing.T) {
	problems := CheckWithUUID([]byte(`{"ethernet": [{"speed": 100000}, {"speed": 400000}]}`))
	if len(problems) != 2 || problems[0].Path != "uuid" || problems[1].Path != "ethernet[1].speed" ||
		!strings.HasSuffix(problems[1].Reason, "use third-party.fabric.ports[].speed") {
		t.Error(problems)
	}
}
