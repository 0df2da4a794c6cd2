package hosts

import (
	"fmt"
	"io/fs"

	"ucentral-agent/internal/fabric"
)

// format is the version of the files that are written.
const format = 1

const (
	slurmFolder      = "slurm"
	kubernetesFolder = "kubernetes"
)

// reservedNames stand beside the servers' folders, or do if the output is in the intent's folder.
var reservedNames = []string{slurmFolder, kubernetesFolder, writtenName, writtenName + ".new", fabric.AddressBookName, fabric.LedgerName}

// file is one of the output. Its path has slashes.
type file struct {
	path    string
	mode    fs.FileMode
	content []byte
}

// files makes one server's at a time, so that a large fabric's are never held together.
func (p *Plan) files(yield func(file) bool) {
	for _, s := range p.servers {
		for _, f := range []file{
			{s.Name + "/netplan.yaml", 0o600, p.netplan(s)}, // netplan warns of a file that others can read
			{s.Name + "/nccl.conf", 0o644, p.ncclConf(s)},
			{s.Name + "/" + scriptName, 0o755, p.script(s)},
			{s.Name + "/" + scriptName + ".service", 0o644, s.unit()},
		} {
			if !yield(f) {
				return
			}
		}
	}
	more := yield(file{slurmFolder + "/topology.conf", 0o644, p.slurmTopology()})
	if more {
		yield(file{kubernetesFolder + "/label-nodes", 0o755, p.kubernetesLabels()})
	}
}

// heading is a comment in each of the formats.
func heading(subject string) string {
	return fmt.Sprintf("# Written for %s by ucentral-fabric hosts, in format %d. Change the intent, not this file.\n", subject, format)
}
