package frr

import (
	"slices"
	"strings"
	"testing"
)

const threeAnswers = `{"prefix": "10.0.1.0/24", "advertisedTo": {"Ethernet0": {}}, "paths": [{}]}
{"prefix": "10.0.2.0/24", "paths": [{"valid": false}]}
{"prefix": "10.0.3.0/24", "paths": [{"advertisedTo": {"Ethernet0": {}}}]}`

var threePrefixes = []string{"10.0.1.0/24", "10.0.2.0/24", "10.0.3.0/24"}

func TestAPrefixIsAdvertisedOnlyIfItHasARecipient(t *testing.T) {
	got, err := parseAdvertised([]byte(threeAnswers), threePrefixes)
	if err != nil || !slices.Equal(got, []string{"10.0.1.0/24", "10.0.3.0/24"}) {
		t.Errorf("%v, %v", got, err)
	}
	if _, err := parseAdvertised([]byte("{}"), threePrefixes); err == nil {
		t.Error("a missing answer passed")
	}
}

func FuzzAdvertised(f *testing.F) {
	f.Add(threeAnswers)
	f.Fuzz(func(t *testing.T, text string) {
		if got, _ := parseAdvertised([]byte(text), threePrefixes); len(got) > strings.Count(text, "{") {
			t.Errorf("%v", got)
		}
	})
}
