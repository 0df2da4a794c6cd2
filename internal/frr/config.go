package frr

import (
	"context"
	"strings"
)

// Line is a line of FRR's configuration, in its place.
type Line struct {
	// Node is the line that opens its block, or "" at the top. A BGP instance is named by Instance.
	Node string
	// Family is the address family that it stands in, as Family names it, or "".
	Family string
	Text   string
}

// Config is the set of lines that FRR runs with.
type Config map[Line]bool

// Instance names the BGP instance of a VRF, whatever its ASN.
func Instance(vrf string) string { return "router bgp " + vrf }

// Family turns CONFIG_DB's name of an address family, such as ipv4_unicast, into FRR's.
func Family(name string) string { return strings.ReplaceAll(name, "_", " ") }

// PrefixLists returns the entries of all prefix lists, each as "NAME permit PREFIX le N".
func (c Config) PrefixLists() map[string]bool {
	entries := map[string]bool{}
	for line := range c {
		words := strings.Fields(line.Text)
		if line.Node == "" && len(words) >= 7 && words[1] == "prefix-list" && words[3] == "seq" {
			entries[words[2]+" "+strings.Join(words[5:], " ")] = true
		}
	}
	return entries
}

// HasVNI reports whether zebra knows a VRF's layer-3 VNI.
func (c Config) HasVNI(vrf, vni string) bool { return c[Line{Node: "vrf " + vrf, Text: "vni " + vni}] }

// VNISteps returns the steps that give some VRFs their layer-3 VNIs, where "" and "0" are none.
// Removals come first, since a VNI may move from one VRF to another.
func (c Config) VNISteps(byVRF map[string]string) []Step {
	var removals, additions []Step
	for line := range c {
		vrf, inVRF := strings.CutPrefix(line.Node, "vrf ")
		found, isVNI := strings.CutPrefix(line.Text, "vni ")
		vni, concerned := byVRF[vrf]
		if inVRF && isVNI && concerned && found != vni {
			removals = append(removals, Step{line.Node, "no " + line.Text, "exit-vrf"})
		}
	}
	for vrf, vni := range byVRF {
		if vni != "" && vni != "0" && !c.HasVNI(vrf, vni) {
			additions = append(additions, Step{"vrf " + vrf, "vni " + vni, "exit-vrf"})
		}
	}
	return append(removals, additions...)
}

// RunningConfig returns the configuration of all of FRR's daemons.
func (c Client) RunningConfig(ctx context.Context) (Config, error) {
	output, err := c.run(ctx, "show running-config")
	return parseConfig(string(output)), err
}

// BGPConfig returns bgpd's configuration alone.
func (c Client) BGPConfig(ctx context.Context) (Config, error) {
	output, err := c.run(ctx, "show running-config bgpd")
	return parseConfig(string(output)), err
}

func parseConfig(text string) Config {
	config := Config{}
	var node, family string
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		plain := strings.Join(words, " ")
		switch {
		case len(words) == 0 || words[0] == "!":
		case line[0] != ' ':
			config[Line{Text: plain}] = true
			node, family = nodeName(words), ""
		case words[0] == "address-family":
			family = strings.Join(words[1:], " ")
		case words[0] == "exit-address-family":
			family = ""
		default:
			config[Line{node, family, plain}] = true
		}
	}
	return config
}

func nodeName(words []string) string {
	switch instance := len(words) >= 3 && words[0] == "router" && words[1] == "bgp"; {
	case instance && len(words) >= 5 && words[3] == "vrf":
		return Instance(words[4])
	case instance:
		return Instance("default")
	}
	return strings.Join(words, " ")
}
