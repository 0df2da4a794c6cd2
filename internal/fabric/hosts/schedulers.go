package hosts

import (
	"fmt"
	"regexp"
	"strings"
)

// slurmTopology is for Slurm's plugin topology/tree.
func (p *Plan) slurmTopology() []byte {
	text := []byte(heading("Slurm"))
	key := "Nodes"
	for _, groups := range p.tiers {
		for _, g := range groups {
			text = fmt.Appendf(text, "SwitchName=%s %s=%s\n", g.name, key, strings.Join(g.members, ","))
		}
		key = "Switches"
	}
	return text
}

const (
	// tierLabel is the key that NVIDIA's Topograph writes, so that what is set up for its labels also reads these.
	tierLabel = "fabric.topograph.run/tier-"
	maxTiers  = 3
)

// nodeName matches an RFC 1123 subdomain, which Kubernetes wants as a node's name.
var nodeName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$`)

// kubernetesLabels is a script, since to apply a manifest would make a Node for each server that has not joined.
func (p *Plan) kubernetesLabels() []byte {
	text := []byte("#!/bin/sh\n" + heading("Kubernetes") + "# Arguments, such as --context, go to kubectl.\nstatus=0\n")
	for _, g := range p.tiers[0] {
		if nodes, _ := nodeNames(g); nodes != nil {
			text = fmt.Appendf(text, "kubectl label --overwrite \"$@\" nodes %s %s || status=1\n", strings.Join(nodes, " "), labelsOf(g))
		}
	}
	return append(text, "exit \"$status\"\n"...)
}

// nodeNames returns a group's servers in lower case, as the kubelet registers them, and those that cannot be nodes.
func nodeNames(g *group) (nodes, others []string) {
	for _, server := range g.members {
		if name := strings.ToLower(server); nodeName.MatchString(name) {
			nodes = append(nodes, name)
		} else {
			others = append(others, server)
		}
	}
	return nodes, others
}

// labelsOf ends the key of a tier that the fabric lacks with a dash, which removes the label.
func labelsOf(g *group) string {
	labels := make([]string, maxTiers)
	for i := range labels {
		labels[i] = fmt.Sprint(tierLabel, i, "-")
		if g != nil {
			labels[i] = fmt.Sprint(tierLabel, i, "=", g.name)
			g = g.parent
		}
	}
	return strings.Join(labels, " ")
}

func (p *Plan) noteNodeNames() {
	var unlabelled []string
	for _, g := range p.tiers[0] {
		_, others := nodeNames(g)
		unlabelled = append(unlabelled, others...)
	}
	p.noteAbout(unlabelled, "servers whose names Kubernetes does not allow for a node get no labels")
}
