package ars

import (
	"maps"
	"slices"
	"testing"
)

func TestLearnRoutes(t *testing.T) {
	type routes = map[string][]string
	known := routes{"a": {"E0", "E4"}, "b": {"E8"}}
	for name, c := range map[string]struct{ seen, want routes }{
		"a flap keeps the port":       {routes{"a": {"E0"}, "b": nil}, known},
		"a new link joins":            {routes{"a": {"E0", "E12"}, "b": {"E8"}}, routes{"a": {"E0", "E4", "E12"}, "b": {"E8"}}},
		"a moved cable changes hands": {routes{"a": {"E0"}, "b": {"E4", "E8"}}, routes{"a": {"E0"}, "b": {"E4", "E8"}}},
		"a detour teaches nothing":    {routes{"a": {"E0", "E4"}, "b": {"E0", "E4"}}, known},
	} {
		if got := LearnRoutes(known, c.seen); !maps.EqualFunc(got, c.want, slices.Equal) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
