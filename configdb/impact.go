package configdb

import "slices"

// Impact is what a change does to traffic.
type Impact string

// The impacts.
const (
	Hitless         Impact = "hitless"
	BrieflyLossy    Impact = "briefly lossy"
	ResetsSessions  Impact = "resets sessions"
	RestartsService Impact = "restarts a service"
)

func worse(a, b Impact) Impact {
	order := []Impact{Hitless, BrieflyLossy, ResetsSessions, RestartsService}
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}

// Impact returns the worst impact of the plan.
func (p *Plan) Impact() Impact {
	impact := Hitless
	for _, stage := range p.Stages {
		impact = worse(impact, p.StageImpact(stage))
	}
	return impact
}

// StageImpact returns the worst impact of one of the plan's stages.
func (p *Plan) StageImpact(stage Stage) Impact {
	if stage.RestartBGP {
		return RestartsService
	}
	if slices.ContainsFunc(KeysOf("BGP_PEER_GROUP|default", stage.Passwords), p.Live.Has) {
		return ResetsSessions
	}
	impact := Hitless
	for _, c := range stage.Changes {
		impact = worse(impact, p.ChangeImpact(c))
	}
	return impact
}

// ChangeImpact returns the impact of one of the plan's changes.
func (p *Plan) ChangeImpact(c Change) Impact {
	port, impact := p.PortOf(c.Key), p.kinds.of(Table(c.Key)).Impact
	carriesNothing := port != "" && p.Live["PORT|"+port]["admin_status"] != "up"
	if impact == nil || carriesNothing {
		return Hitless
	}
	return impact(p.Live, c)
}

// PortOf returns the port that a row hangs on, or "".
func (p *Plan) PortOf(key string) string { return p.kinds.PortOf(key) }

// Caveats returns what SONiC cannot carry out of the plan.
func (p *Plan) Caveats() (caveats []string) {
	for _, stage := range p.Stages {
		for _, c := range stage.Changes {
			if caveat := p.kinds.of(c.Key).Caveat; caveat != nil && caveat(c) != "" {
				caveats = append(caveats, caveat(c))
			}
		}
	}
	return slices.Compact(caveats)
}
