// Package cabling compares a switch's planned cables with what its neighbours say by LLDP.
package cabling

import "strings"

// Describe returns a description for a port. SONiC advertises a port by its alias and its description, never by its name,
// so this is how the far end learns what the plan calls it.
func Describe(port, peer, peerPort string) string { return port + " to " + peer + " " + peerPort }

// described reads what Describe wrote.
func described(description string) (port, meantFor string, ok bool) {
	words := strings.Fields(description)
	if len(words) != 4 || words[1] != "to" {
		return "", "", false
	}
	return words[0], words[2] + " " + words[3], true
}
