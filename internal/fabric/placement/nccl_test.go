package placement

import (
	"fmt"
	"strings"
	"testing"

	"ucentral-agent/internal/fabric"
)

// Two communicators have the same ranks, so their connections have one name.
const twoCommunicators = `gpu-01:10:11 [0] NCCL INFO ncclCommInitRankConfig comm 0x1 rank 0 nranks 2 cudaDev 0 nvmlDev 0 busId 1000 commId 0xaa - Init START
gpu-09:20:21 [0] NCCL INFO ncclCommInitRankConfig comm 0x2 rank 1 nranks 2 cudaDev 0 nvmlDev 0 busId 1000 commId 0xaa - Init START
gpu-02:10:11 [0] NCCL INFO ncclCommSplit comm 0x1 rank 0 nranks 2 cudaDev 0 nvmlDev 0 busId 1000 parent 0x9 splitCount 1 color 3 key 0- Init START
gpu-10:20:21 [0] NCCL INFO ncclCommSplit comm 0x2 rank 1 nranks 2 cudaDev 0 nvmlDev 0 busId 1000 parent 0x8 splitCount 1 color 3 key 1- Init START
gpu-01:10:12 [0] NCCL INFO Channel 00/02 : 0 1
gpu-01:10:12 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/0(0)/GDRDMA
gpu-09:20:22 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[0] [receive] via NET/IB/1/GDRDMA
gpu-02:10:12 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[0] [send] via NET/IBext_v8/1
gpu-10:20:22 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[0] [receive] via NET/IBext_v8/1
gpu-02:10:12 [0] NCCL INFO Channel 01/0 : 0[0] -> 1[1] via P2P/CUMEM
step 1: loss 2.3
`

func flowsIn(plan *fabric.Plan, text string) string {
	var log Log
	if err := log.Read(strings.NewReader(text)); err != nil {
		return err.Error()
	}
	flows, err := log.Flows(plan, plan.Servers[:10], map[*fabric.Device]map[string]string{plan.Servers[0]: {"nic1": "mlx5_7", "nic2": "mlx5_0"}})
	if err != nil {
		return err.Error()
	}
	var words []string
	for _, f := range flows {
		words = append(words, fmt.Sprint(f.From.Near, " > ", f.To.Near))
	}
	return strings.Join(words, ", ")
}

func TestNCCLsLog(t *testing.T) {
	const both = "gpu-01 nic1 > gpu-09 nic2, gpu-02 nic2 > gpu-10 nic2"
	plan := designed(t, 32, 2, 16)
	for _, c := range []struct{ old, replacement, want string }{
		{"", "", both},
		{"\n", "\r\n", both},
		{"gpu-", " 3: [2026-01-01 10:00:00] GPU-", both},
		{"gpu-09:", "gpu-09.example.net:", both},
		{"step 1", twoCommunicators, both},
		{"Init START", "", "does not say whether rank 0 on gpu-01 sends to gpu-09 or to gpu-10"},
		{"[receive]", "", "give the logs of all ranks"},
		{"[send]", "", "run the job with NCCL_DEBUG=INFO"},
		{"gpu-10", "gpu-11", `"gpu-11", which is not in the node list`},
		{"NET/IB/1", "NET/IB/2", "NCCL has 3 NICs on gpu-09, and the topology has 2"},
		{"step 1", "gpu-01:10:11 [0] NCCL INFO NET/IB : Using [0]mlx5_0:1/RoCE [1]mlx5_7:1/RoCE [RO]; OOB eth0:192.0.2.1<0>", "gpu-01 nic2 > gpu-09 nic2"},
		{"step 1", "gpu-01:10:11 [0] NCCL INFO NET/IB : Using [0]mlx5_1:1/RoCE", "mlx5_1, which hosts.rdma-devices gives to none"},
		{"step 1", "gpu-02:10:11 [0] NCCL INFO NET/IB : Using [0]a:1/RoCE [1]b:1/RoCE [2]c:1/RoCE", "NCCL has 3 NICs on gpu-02"},
		{"loss", strings.Repeat("x", maxLine), "a line is longer than 1 MiB"},
	} {
		if got := flowsIn(plan, strings.ReplaceAll(twoCommunicators, c.old, c.replacement)); !strings.Contains(got, c.want) || (c.want == both && got != both) {
			t.Errorf("with %.40q for %q: got %s, want %q", c.replacement, c.old, got, c.want)
		}
	}
}

func FuzzLog(f *testing.F) {
	plan := designed(f, 32, 2, 16)
	f.Add(twoCommunicators)
	f.Fuzz(func(t *testing.T, text string) {
		if got := flowsIn(plan, text); got == "" || got != flowsIn(plan, text) {
			t.Errorf("neither flows nor an error, or not always the same: %q", got)
		}
	})
}
