package frr

import (
	"fmt"
	"testing"
)

const pinnedTables = `{"routes": {"10.0.0.2/32": [{"valid": true, "bestpath": true}], "10.0.0.3/32": [{"pathFrom": "external"}]}}
{"routes": {}}`

func TestAPinnedRouteThatIsNotValidIsNotChosen(t *testing.T) {
	routes, err := parsePinnedRoutes([]byte(pinnedTables), []int{4, 5})
	if got := fmt.Sprint(routes, err); got != "map[10.0.0.2/32:4] <nil>" {
		t.Error(got)
	}
	if _, err := parsePinnedRoutes([]byte(pinnedTables), []int{4, 5, 6}); err == nil {
		t.Error("a missing answer passes for an empty plane")
	}
}
