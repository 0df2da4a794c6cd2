package ports

import (
	"fmt"
	"slices"
	"testing"
)

func TestBreakoutModesAsPlatformsWriteThem(t *testing.T) {
	for mode, want := range map[string]string{
		"1x400G[200G, 100G]":      "map[1,2,3,4:[100000 200000 400000]]",
		"1x100G[40G](2)":          "map[1,2:[40000 100000]]",
		"2x25G(2)[10G,1G]":        "map[1:[1000 10000 25000] 2:[1000 10000 25000]]",
		"2x50G[25G][10G]":         "map[1,2:[10000 25000 50000] 3,4:[10000 25000 50000]]",
		"1x1000[100,10]":          "map[1,2,3,4:[10 100 1000]]",
		"1x10G(1)+1x100G(3)":      "map[1:[10000] 2,3,4:[100000]]",
		"8x50G":                   "map[]",
		"0x50G+1x100G(9)+unknown": "map[]",
	} {
		speeds, _ := readPlatform(fmt.Sprintf(`{"interfaces": {"Ethernet0": {"lanes": "1,2,3,4", "breakout_modes": {%q: []}}}}`, mode))
		if got := fmt.Sprint(speeds); got != want {
			t.Errorf("%s gives %s, want %s", mode, got, want)
		}
	}
}

func FuzzPlatform(f *testing.F) {
	f.Add(`{"interfaces": {"Ethernet0": {"lanes": "0,1,2,3", "breakout_modes": {"1x50G(2)+2x25G[10G](2)": []}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		all, _ := readPlatform(text)
		for lanes, speeds := range all {
			if !slices.IsSorted(speeds) {
				t.Errorf("%s has %v", lanes, speeds)
			}
		}
	})
}
