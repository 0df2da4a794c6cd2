package agent

import (
	"context"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
	"ucentral-agent/internal/fabric/cabling"
	"ucentral-agent/internal/fabric/cabling/dcbx"
	"ucentral-agent/internal/telemetry/explain"
)

const cablingInterval = 2 * time.Second

// cablingWatch is the standing result of the cabling check.
type cablingWatch struct {
	dcbx   dcbx.Listener
	faults atomic.Pointer[[]explain.Finding]
}

func (w *cablingWatch) findings() []explain.Finding {
	if faults := w.faults.Load(); faults != nil {
		return *faults
	}
	return nil
}

// CablingView is the plan beside what LLDP says.
type CablingView struct {
	Correct int               `json:"correct"`
	Wrong   int               `json:"wrong"`
	Unknown int               `json:"unknown"`
	Cables  []cabling.Verdict `json:"cables"`
	// DCBXProblem says why some NIC's PFC cannot be checked.
	DCBXProblem string `json:"dcbx-problem,omitempty"`

	nics []string // the ports on which DCBX matters now
}

func (a *Agent) showCabling(ctx context.Context, _ Order) (CablingView, error) {
	const portTable, lldpTable = "PORT_TABLE:", "LLDP_ENTRY_TABLE:"
	ctx, cancel := context.WithTimeout(ctx, statusPatience)
	defer cancel()
	cables := a.now().state.Intent.Translation.Cabling
	var keys []string
	for _, cable := range cables {
		keys = append(keys, portTable+cable.Port, lldpTable+cable.Port)
	}
	rows, err := a.redis.Rows(ctx, redisdb.Appl, keys)
	if err != nil {
		return CablingView{}, err
	}
	var view CablingView
	links := make(map[string]cabling.Link, len(cables))
	for _, cable := range cables {
		link := cabling.Link{Down: rows[portTable+cable.Port]["oper_status"] == "down", Neighbour: neighbour(rows[lldpTable+cable.Port])}
		if len(cable.Lossless) > 0 && !link.Down {
			view.nics = append(view.nics, cable.Port)
			if link.PFC, err = a.cabling.dcbx.PFC(cable.Port); err != nil {
				view.DCBXProblem = err.Error()
			}
		}
		links[cable.Port] = link
	}
	view.Cables = cabling.Check(cables, links)
	for _, verdict := range view.Cables {
		switch {
		case verdict.Fault():
			view.Wrong++
		case verdict.State == cabling.Correct:
			view.Correct++
		default:
			view.Unknown++
		}
	}
	return view, nil
}

// neighbour reads a row of the LLDP table. Its text goes on to logs and alarms, so it is kept short and plain.
func neighbour(row configdb.Fields) cabling.Neighbour {
	text := func(field string) string {
		value := row["lldp_rem_"+field]
		return strings.Join(strings.FieldsFunc(value[:min(len(value), 255)], func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	}
	return cabling.Neighbour{System: text("sys_name"), PortID: text("port_id"), PortDescription: text("port_desc")}
}

// watchCabling reports a fault once it has been seen twice running, since the two halves of a swap are not heard at the same moment.
func (a *Agent) watchCabling(ctx context.Context) {
	defer a.cabling.dcbx.Wait()
	var earlier map[string]cabling.State
	for sleep(ctx, cablingInterval) {
		view, err := a.showCabling(ctx, Order{})
		if err != nil {
			continue // Redis has an alarm of its own, and its silence mends no cable
		}
		a.cabling.dcbx.Follow(ctx, view.nics)
		var faults []explain.Finding
		states := map[string]cabling.State{}
		for _, v := range view.Cables {
			if !v.Fault() {
				continue
			}
			// A swap is one cause, told at the first of its ports.
			if states[v.Port] = v.State; earlier[v.Port] == v.State && states[v.SwappedWith] == "" {
				faults = append(faults, cablingFinding(v))
			}
		}
		earlier = states
		a.cabling.faults.Store(&faults)
	}
}

func cablingFinding(v cabling.Verdict) explain.Finding {
	finding := explain.Finding{
		Code: explain.Code("cabling-" + v.State), Severity: explain.Warning, Resource: v.Port, Summary: v.Text,
		Ports: []string{v.Port}, Neighbor: v.Found.System, NextStep: "Plug the cable as planned, or correct the plan and push it again.",
	}
	switch v.State {
	case cabling.Swapped:
		finding.Ports = append(finding.Ports, v.SwappedWith)
		finding.NextStep = "Exchange the two cables, here or at their far ends."
	case cabling.PFCMismatch:
		finding.NextStep = "Set the NIC's PFC to the switch's lossless priorities."
	}
	return finding
}
