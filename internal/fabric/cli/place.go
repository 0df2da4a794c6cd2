package cli

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/console"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/hosts"
	"ucentral-agent/internal/fabric/intent"
	"ucentral-agent/internal/fabric/nodelist"
	"ucentral-agent/internal/fabric/placement"
	"ucentral-agent/internal/planes"
)

type placeFlags struct {
	job, ring                      string
	logs                           []string
	lease                          time.Duration
	allToAll, end, dryRun, offline bool
}

// placed is the result of place.
type placed struct {
	placement.Solution
	// Expires is absent if nothing was sent.
	Expires time.Time `json:"expires,omitzero"`
	Unseen  []string  `json:"unseen,omitempty"`
}

func placeCommand(a *app) *cobra.Command {
	var f placeFlags
	cmd := &cobra.Command{
		Use: "place NODELIST", Short: "Lease a job paths on which its flows share no link", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd.Context(), a, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.job, "job", "", "the job's `NAME`, such as Slurm's id (default: one made from its servers)")
	flags.DurationVar(&f.lease, "for", 24*time.Hour, "how long the lease lasts; placing the job again renews it")
	flags.StringVar(&f.ring, "ring", "", "the servers in the ring's order, as a node `LIST` (default: the order of NODELIST)")
	flags.StringArrayVar(&f.logs, "nccl-log", nil, "take the flows from a `FILE` that the ranks wrote under NCCL_DEBUG=INFO; may be repeated")
	flags.BoolVar(&f.allToAll, "all-to-all", false, "each NIC sends to all others of its rail")
	flags.BoolVar(&f.end, "end", false, "end the lease, and return the NICs to their static planes")
	flags.BoolVar(&f.dryRun, "dry-run", false, "ask the leaves, but change nothing")
	flags.BoolVar(&f.offline, "offline", false, "ask nobody, and place the job on the plan as if it ran alone")
	cmd.MarkFlagsMutuallyExclusive("ring", "nccl-log", "all-to-all", "end")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "offline", "end")
	return cmd
}

// readPinned returns a plan with its planes and addresses. It builds no document, since a job waits for it.
func (a *app) readPinned() (*intent.Intent, *fabric.Plan, error) {
	in, plan, err := a.readPlan()
	if err != nil {
		return nil, nil, err
	}
	if !in.Options.Style.Pinned {
		return nil, nil, errors.New("a job is placed on pinned paths; put `paths: pinned` into the intent, and push it")
	}
	_, _, err = plan.Complete(in.LedgerDir, in.Options)
	if err == nil && len(plan.Problems) > 0 {
		err = a.refuse(plan, "the plan has problems")
	}
	return in, plan, err
}

// knownServers passes over nodes that are not on the fabric, as a job's CPU nodes may be.
func (a *app) knownServers(plan *fabric.Plan, list string) ([]*fabric.Device, error) {
	names, err := nodelist.Parse(list)
	if err != nil {
		return nil, console.UsageError{Err: err}
	}
	var servers []*fabric.Device
	var unknown []string
	seen := map[*fabric.Device]bool{}
	for _, name := range names {
		switch server := plan.Find(name); {
		case server == nil || server.Role != fabric.Server:
			unknown = append(unknown, name)
		case !seen[server]:
			servers, seen[server] = append(servers, server), true
		}
	}
	if servers == nil {
		return nil, console.Usagef("the topology has none of these servers: %.200s", configdb.Brief(unknown))
	}
	if unknown != nil {
		a.Warn("warning: left out, since the topology has no such server: %s", configdb.Brief(unknown))
	}
	return servers, nil
}

func (f placeFlags) run(ctx context.Context, a *app, list string) error {
	if f.job != "" && !planes.JobName.MatchString(f.job) {
		return console.Usagef("--job %.80q: expected 1 to 64 letters, digits, _, ., + or -", f.job)
	}
	if f.lease <= 0 || f.lease > planes.LongestLease {
		return console.Usagef("--for: expected more than 0, and at most %s", planes.LongestLease)
	}
	in, plan, err := a.readPinned()
	if err != nil {
		return err
	}
	servers, err := a.knownServers(plan, list)
	if err != nil {
		return err
	}
	if f.job == "" {
		f.job = jobNameOf(servers)
	}
	job, err := f.traffic(a, in, plan, servers)
	if err != nil {
		return err
	}
	result, err := f.place(ctx, a, in, plan, job)
	if err != nil {
		return err
	}
	if f.end {
		return a.Emit(map[string]any{"job": f.job, "ended": true}, func() { a.Say("The placement of job %s has ended.", f.job) })
	}
	return a.Emit(result, func() { showPlaced(a, result) })
}

func (f placeFlags) place(ctx context.Context, a *app, in *intent.Intent, plan *fabric.Plan, job placement.Job) (result placed, err error) {
	if f.offline || (!f.end && !job.CrossesSpines()) { // such a job needs no lease, and must not take a NIC from another
		result.Solution, err = placement.Solve(f.job, job, placement.AsPlanned(job.Leaves()))
		return result, err
	}
	way, err := a.connect(in, job.Leaves())
	if err != nil {
		return result, err
	}
	if f.end {
		return result, placement.End(ctx, way, f.job, job.Leaves())
	}
	answers, unseen, err := placement.Read(ctx, plan, way, job.Leaves())
	if err != nil {
		return result, fmt.Errorf("nothing was placed: %w", err)
	}
	result.Unseen = unseen
	result.Solution, err = placement.Solve(f.job, job, answers)
	if err != nil || f.dryRun {
		return result, err
	}
	result.Expires = time.Now().Add(f.lease).UTC().Truncate(time.Second)
	err = result.Lease(ctx, way, f.lease)
	if err != nil {
		return result, fmt.Errorf("job %s is placed only in part, so its flows may share links: %w", f.job, err)
	}
	return result, nil
}

// jobNameOf does not depend on how the list is written.
func jobNameOf(servers []*fabric.Device) string {
	var names []string
	for _, server := range servers {
		names = append(names, server.Name)
	}
	slices.Sort(names)
	hash := fnv.New32a()
	fmt.Fprint(hash, names)
	return fmt.Sprintf("nodes-%08x", hash.Sum32())
}

func (f placeFlags) traffic(a *app, in *intent.Intent, plan *fabric.Plan, servers []*fabric.Device) (placement.Job, error) {
	switch {
	case f.allToAll:
		return placement.AllToAll(servers), nil
	case f.logs != nil:
		flows, err := readFlows(f.logs, in, plan, servers)
		return placement.OfFlows(servers, flows), err
	case f.ring == "":
		return placement.OfFlows(servers, placement.Ring(servers)), nil
	}
	ring, err := a.knownServers(plan, f.ring)
	if err == nil && jobNameOf(ring) != jobNameOf(servers) {
		err = console.Usagef("--ring must name the same servers as the node list")
	}
	return placement.OfFlows(servers, placement.Ring(ring)), err
}

func readFlows(paths []string, in *intent.Intent, plan *fabric.Plan, servers []*fabric.Device) ([]placement.Flow, error) {
	var log placement.Log
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		err = errors.Join(log.Read(file), file.Close())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return log.Flows(plan, servers, hosts.RDMADevices(in, plan))
}

func showPlaced(a *app, p placed) {
	a.Say("Job %s has %s on %s, of which %d leave their static planes.", p.Job, fabric.Plural(p.NICs, "NIC"), fabric.Plural(p.Leaves, fabric.Leaf), p.Moved)
	if p.Overloaded == 0 {
		a.Say("No link is asked for more than it carries.")
	} else {
		a.Say("Overloaded: %s, the busiest at %.0f%% of its speed.", fabric.Plural(p.Overloaded, "link"), 100*p.Busiest)
	}
	if p.OutOfService > 0 {
		a.Say("Down or drained: %s.", fabric.Plural(p.OutOfService, "uplink"))
	}
	if p.Outside > 0 {
		a.Say("Hashed, since no plane joins their leaves: %s.", fabric.Plural(p.Outside, "flow"))
	}
	for _, job := range slices.Sorted(maps.Keys(p.Displaced)) {
		a.Say("Job %s makes room: other planes for %s.", job, fabric.Plural(p.Displaced[job], "NIC"))
	}
	if p.Unseen != nil {
		a.Warn("warning: %s did not answer, so other jobs' flows to them were not counted", configdb.Brief(p.Unseen))
	}
	if p.Expires.IsZero() {
		a.Say("Nothing was sent.")
	} else {
		a.Say("The lease ends at %s.", p.Expires.Local().Format(time.DateTime))
	}
}
