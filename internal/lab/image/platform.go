package image

import (
	"encoding/json"
	"fmt"
	"strings"
)

// PlatformFile has the breakout modes of each cage.
const PlatformFile = "usr/share/sonic/device/" + Platform + "/platform.json"

// BreakoutMode returns the name of the mode that makes so many ports of a cage, or "".
func BreakoutMode(ports int) string {
	return map[int]string{1: "1x100G[400G,200G,50G,40G,25G,10G]", 2: "2x50G[25G,10G]", 4: "4x25G[10G]"}[ports]
}

// Aliases returns those of a cage's ports, given its front-panel number.
func Aliases(number, ports int) []string {
	if ports == 1 {
		return []string{fmt.Sprint("etp", number)}
	}
	aliases := make([]string, ports)
	for i := range aliases {
		aliases[i] = fmt.Sprintf("etp%d%c", number, 'a'+i)
	}
	return aliases
}

func platformJSON(spec Spec) string {
	cages := map[string]any{}
	for i, parent := range spec.PortNames() {
		modes := map[string][]string{}
		for _, ports := range []int{1, 2, 4} {
			modes[BreakoutMode(ports)] = Aliases(i+1, ports)
		}
		index := strings.Repeat(fmt.Sprint(",", i+1), LanesPerPort)[1:]
		cages[parent] = map[string]any{"index": index, "lanes": Lanes(i), "breakout_modes": modes}
	}
	text, _ := json.MarshalIndent(map[string]any{"interfaces": cages}, "", "    ") // maps of strings always encode
	return string(text) + "\n"
}
