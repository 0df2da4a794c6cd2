// Package facts gathers what a translation may know of the switch: its image, its ports and what its ASIC can do. It only reads.
package facts

import (
	"context"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"

	"ucentral-agent/ars"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/hwsku"
	"ucentral-agent/internal/linuxptp"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/store"
	"ucentral-agent/roce"
)

// Gatherer reads one switch. It is safe for concurrent use.
type Gatherer struct {
	// Version is the agent's.
	Version   string
	Host      sonic.Host
	Models    *sonic.Models
	Databases evidence.Databases
	Routing   interface{ Version(context.Context) [3]int }

	frr      atomic.Pointer[[3]int]
	rendered atomic.Pointer[rendering]
}

// rendering is what the HwSKU's templates gave, and for what.
type rendering struct {
	inputs string
	rows   configdb.DB
}

// ForPush returns the facts to translate a new document with, and the inputs that they amount to. base is CONFIG_DB without the agent's rows.
func (g *Gatherer) ForPush(ctx context.Context, base configdb.DB, running *store.Intent) (*configdb.Facts, store.Inputs, error) {
	return g.gather(ctx, base, running, running.Inputs.Learned, nil)
}

// ForRunning is ForPush for the running document, when that is to be translated again.
func (g *Gatherer) ForRunning(ctx context.Context, base configdb.DB, running *store.Intent, learned configdb.Learned) (*configdb.Facts, store.Inputs, error) {
	return g.gather(ctx, base, running, learned, &running.Inputs)
}

func (g *Gatherer) gather(ctx context.Context, base configdb.DB, running *store.Intent, learned configdb.Learned, following *store.Inputs) (*configdb.Facts, store.Inputs, error) {
	version := g.Host.Version()
	facts := &configdb.Facts{DB: base, Learned: learned, Image: configdb.Image{Release: version.Number(), ASIC: version.ASIC}}
	facts.Former, facts.EarlyMarking, facts.Running = running.Former(), running.EarlyMarking(), running.Translation.Rules
	inputs := store.Inputs{Agent: g.Version, Defaults: store.CurrentDefaults, Image: version.Build, Learned: learned, Lanes: map[string]string{}}
	inputs.Passwords = running.Inputs.Passwords
	inputs.FRR = g.frrVersion(ctx, following, inputs.Image)
	facts.Image.FRR = inputs.FRR
	if following != nil {
		inputs.Cages, inputs.Defaults = following.Cages, following.Defaults
	}
	facts.Ports = configdb.NewPorts(base, inputs.Cages)
	inputs.Cages = facts.Ports.Cages

	keys, hash := []string{ars.Capability, configdb.SwitchCapability, roce.MarksCapability, "BUFFER_MAX_PARAM_TABLE|global"}, fnv.New64a()
	for _, port := range facts.Ports.All {
		keys = append(keys, "PORT_TABLE|"+port.Name, "BUFFER_MAX_PARAM_TABLE|"+port.Name)
		inputs.Lanes[port.Name] = base["PORT|"+port.Name]["lanes"]
		fmt.Fprintln(hash, port.Name, port.Index, port.Lanes, port.Speed, port.MTU)
	}
	inputs.Ports = fmt.Sprintf("%016x", hash.Sum64())
	inputs.Modes = modesOf(base, facts.Ports)

	var err error
	facts.State, err = g.Databases.Rows(ctx, configdb.StateDB, keys)
	if err != nil {
		return nil, inputs, err
	}
	if base.DynamicBuffers() {
		figures, err := g.Databases.Matching(ctx, configdb.StateDB, roce.ASICTablePrefix+"*")
		if err != nil {
			return nil, inputs, err
		}
		maps.Copy(facts.State, figures)
	}
	for port := range running.Translation.Lanes {
		if key := "PORT_TABLE|" + port; facts.State.Has(key) && running.Translation.Replaces(port) {
			facts.State[key] = facts.State[key].With(nil, []string{"supported_speeds", "fec"}) // those of other lanes than base has
		}
	}
	inputs.FEC = fecInForce(facts, running)
	if following != nil && following.ARSCapable && following.Image == inputs.Image {
		facts.State[ars.Capability] = configdb.Fields{"create": "true"} // the row is gone while swss restarts
	}
	inputs.Capabilities = configdb.Fields{}
	if following != nil && following.Image == inputs.Image { // orchagent fills the row a few fields at a time
		maps.Copy(inputs.Capabilities, following.Capabilities)
	}
	maps.Copy(inputs.Capabilities, facts.State[configdb.SwitchCapability])
	facts.State[configdb.SwitchCapability] = inputs.Capabilities
	facts.Image.Model, err = g.Models.Get()
	if err != nil {
		return nil, inputs, err
	}
	var earlier configdb.Timing
	if running.Inputs.Image == inputs.Image {
		earlier = running.Inputs.Timing
	}
	names := slices.AppendSeq(configdb.Names(facts.Ports.All), maps.Keys(running.Translation.Lanes))
	slices.Sort(names)
	inputs.Timing, err = linuxptp.Probe(g.Host, slices.Compact(names), earlier)
	if err != nil {
		return nil, inputs, err
	}
	facts.Timing = new(inputs.Timing)
	inputs.ARSCapable = ars.Unavailable(facts) == ""
	// A running document that builds on someone else's pools waits for them, as during `config qos reload`.
	if following == nil || running.Translation.RoCE.FromTemplates {
		facts.Image.Templates = func(db configdb.DB) (configdb.DB, error) { return g.templates(ctx, db, inputs) }
	}
	if following == nil {
		facts.Image.RouteCapacity = func() int { return g.routeCapacity(ctx) }
	}
	facts.Image.Platform, err = sonic.PlatformFile(g.Host.HWSKUDir(base))
	if err != nil {
		return nil, inputs, err
	}
	facts.Image.HeadroomTable, err = sonic.HeadroomTable(g.Host.HWSKUDir(base))
	return facts, inputs, err
}

// routeCapacity reads what orchagent last counted (sonic-swss, orchagent/crmorch.cpp). A failed look is no count.
func (g *Gatherer) routeCapacity(ctx context.Context) int {
	const key = "CRM:STATS"
	rows, _ := g.Databases.Rows(ctx, configdb.CountersDB, []string{key})
	used, _ := strconv.Atoi(rows[key]["crm_stats_ipv4_route_used"])
	available, err := strconv.Atoi(rows[key]["crm_stats_ipv4_route_available"])
	if err != nil {
		return 0
	}
	return used + available
}

// templates renders only when its inputs move, since that takes a switch seconds, and a rollback should not depend on it.
func (g *Gatherer) templates(ctx context.Context, db configdb.DB, inputs store.Inputs) (configdb.DB, error) {
	key := fmt.Sprint(inputs.Image, inputs.Ports, db[configdb.Metadata])
	for _, port := range db.Keys("PORT") { // the document's breakout may have changed them
		key += port + db[port]["lanes"] + db[port]["speed"]
	}
	if last := g.rendered.Load(); last != nil && last.inputs == key {
		return last.rows, nil
	}
	rows, err := hwsku.Folder{Host: g.Host, Dir: g.Host.HWSKUDir(db)}.Render(ctx, db)
	if err == nil {
		g.rendered.Store(&rendering{key, rows})
	}
	return rows, err
}

// frrVersion asks FRR once: only another image brings another.
func (g *Gatherer) frrVersion(ctx context.Context, following *store.Inputs, image string) [3]int {
	if following != nil && following.Image == image {
		return following.FRR
	}
	if known := g.frr.Load(); known != nil && *known != [3]int{} {
		return *known
	}
	version := g.Routing.Version(ctx)
	g.frr.Store(&version)
	return version
}
