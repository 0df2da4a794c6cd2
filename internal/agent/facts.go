package agent

import (
	"context"
	"fmt"
	"hash/fnv"
	"maps"

	"ucentral-agent/internal/agent/document"
	"ucentral-agent/internal/agent/store"
	"ucentral-agent/internal/ars"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
	"ucentral-agent/internal/roce"
	"ucentral-agent/internal/sonic"
)

// scene is CONFIG_DB at one moment.
type scene struct {
	live configdb.DB
	// whole is live with the rows put back that an interrupted plan had lifted.
	whole configdb.DB
	// loads counts the times that SONiC has loaded CONFIG_DB; reloaded says that the last one is not yet repaired.
	loads    int64
	reloaded bool
}

func (a *Agent) look(ctx context.Context) (scene, error) {
	live, err := a.redis.ReadConfig(ctx)
	s := scene{live: live, whole: live, loads: a.loads.Load()}
	s.reloaded = s.loads != a.watching.loadsHandled
	if err == nil && len(a.lifted) > 0 {
		s.whole = maps.Clone(a.lifted)
		maps.Copy(s.whole, live)
	}
	return s, err
}

// gather returns the facts to translate with, and the inputs that they amount to. following is
// the inputs of a running document that is to be translated again, or nil for a new one.
func (a *Agent) gather(ctx context.Context, base configdb.DB, learned configdb.Learned, following *store.Inputs) (*configdb.Facts, store.Inputs, error) {
	version := a.host.Version()
	facts := &configdb.Facts{DB: base, Learned: learned, Image: configdb.Image{Release: version.Number(), ASIC: version.ASIC}}
	inputs := store.Inputs{Agent: a.version, Image: version.Build, Learned: learned, Lanes: map[string]string{}}
	inputs.FRR = a.frrVersion(ctx, following, inputs.Image)
	if facts.Image.FRR = inputs.FRR; following != nil {
		inputs.Cages = following.Cages
	}
	facts.Ports = configdb.NewPorts(base, inputs.Cages)
	inputs.Cages = facts.Ports.Cages

	keys, hash := []string{ars.Capability, configdb.SwitchCapability, "BUFFER_MAX_PARAM_TABLE|global"}, fnv.New64a()
	for _, port := range facts.Ports.All {
		keys = append(keys, "PORT_TABLE|"+port.Name, "BUFFER_MAX_PARAM_TABLE|"+port.Name)
		inputs.Lanes[port.Name] = base["PORT|"+port.Name]["lanes"]
		fmt.Fprintln(hash, port.Name, port.Index, port.Lanes, port.Speed, port.MTU)
	}
	inputs.Ports = fmt.Sprintf("%016x", hash.Sum64())

	var err error
	if facts.State, err = a.redis.Rows(ctx, redisdb.State, keys); err != nil {
		return nil, inputs, err
	}
	if base.DynamicBuffers() {
		figures, err := a.redis.Matching(ctx, redisdb.State, roce.ASICTablePrefix+"*")
		if err != nil {
			return nil, inputs, err
		}
		maps.Copy(facts.State, figures)
	}
	inputs.FEC = fecInForce(facts, &a.now().state.Intent)
	if following != nil && following.ARSCapable && following.Image == inputs.Image {
		facts.State[ars.Capability] = configdb.Fields{"create": "true"} // the row is gone while swss restarts
	}
	inputs.Capabilities = configdb.Fields{}
	if following != nil && following.Image == inputs.Image { // orchagent fills the row a few fields at a time
		maps.Copy(inputs.Capabilities, following.Capabilities)
	}
	maps.Copy(inputs.Capabilities, facts.State[configdb.SwitchCapability])
	facts.State[configdb.SwitchCapability] = inputs.Capabilities
	if facts.Image.Model, err = a.models.Get(); err != nil {
		return nil, inputs, err
	}
	if inputs.Timing, err = a.senseTiming(facts.Ports, inputs.Image); err != nil {
		return nil, inputs, err
	}
	facts.Timing = new(inputs.Timing)
	inputs.ARSCapable = ars.Unavailable(facts) == ""
	facts.Image.HeadroomTable, err = sonic.HeadroomTable(a.host.HWSKUDir(base))
	return facts, inputs, err
}

// newIntent translates a document, but does not yet say what it owns. The empty text stands for owning nothing.
func newIntent(text string, facts *configdb.Facts, inputs store.Inputs) store.Intent {
	if text == "" {
		return store.Intent{}
	}
	translation := document.Translate([]byte(text), facts)
	return store.Intent{Document: text, Translation: *translation, Inputs: inputs}
}

func (a *Agent) configRows(ctx context.Context, keys []string) (configdb.DB, error) {
	return a.redis.Rows(ctx, redisdb.Config, keys)
}
