package hosts

import (
	"strings"
	"testing"

	"ucentral-agent/internal/fabric"
)

func TestRewritingKeepsTheUsersFilesAndNoStaleServer(t *testing.T) {
	s := newSite(t, "")
	s.write()
	s.put("out/README", "mine")
	s.put("out/gpu-1/notes", "mine")
	s.replace("topology.csv", "gpu-1", "gpu-7", "gpu-2", "gpu-8")
	s.holds(s.write(), "since they hold other files: gpu-1")
	if s.exists("out/gpu-2") || s.exists("out/gpu-1/netplan.yaml") || strings.Contains(s.read("out/"+writtenName), "gpu-1") {
		t.Error("a server that is gone has left something")
	}
	s.has("README", "mine")
	s.has("gpu-1/notes", "mine")
	s.has("slurm/topology.conf", "Nodes=gpu-7,gpu-8\n")
}

func TestOnlyForceLosesAnEdit(t *testing.T) {
	s := newSite(t, "")
	s.write()
	s.add("out/gpu-1/nccl.conf", "NCCL_DEBUG=INFO")
	s.add("out/gpu-2/nccl.conf", "NCCL_DEBUG=INFO")
	s.put("out/gpu-3/netplan.yaml", "mine")
	s.replace("topology.csv", "gpu-2", "gpu-3")
	s.refused("gpu-1/nccl.conf, gpu-2/nccl.conf, gpu-3/netplan.yaml may have been edited")
	if s.exists("out/gpu-3/nccl.conf") || strings.Contains(s.read(fabric.AddressBookName), "gpu-3") {
		t.Error("a run that was refused wrote something")
	}
	if _, err := s.try(true); err != nil || s.exists("out/gpu-2") || strings.Contains(s.read("out/gpu-1/nccl.conf"), "DEBUG") {
		t.Error("--force left an edit", err)
	}
}

func TestAFileOfARunThatWasCutShortIsNoEdit(t *testing.T) {
	s := newSite(t, "")
	s.write()
	const halfway = "NCCL_IB_TC=2\n"
	s.put("out/gpu-1/nccl.conf", halfway)
	s.replace("out/"+writtenName, `"gpu-1/nccl.conf": [`, `"gpu-1/nccl.conf": ["`+digest([]byte(halfway))+`",`)
	s.write()
	s.has("gpu-1/nccl.conf", "NCCL_IB_TC=106")
}

func TestNothingOutsideTheFolderIsTouched(t *testing.T) {
	s := newSite(t, "")
	s.put("out/"+writtenName, `{"format": 1, "digests": {"../topology.csv": ["`+digest([]byte(topology))+`"]}}`)
	s.refused("nothing was written", "escapes")
	if s.read("topology.csv") != topology {
		t.Error("the topology was changed")
	}
}
