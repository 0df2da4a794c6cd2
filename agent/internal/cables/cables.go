// Package cables compares what LLDP and DCBX hear with the document's cabling plan. It only reads and listens.
package cables

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"ucentral-agent/agent/internal/records"
	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/fabric/cabling"
	"ucentral-agent/internal/fabric/cabling/dcbx"
	"ucentral-agent/telemetry"
)

const cablingInterval = 2 * time.Second

// Watcher holds the standing result of the check.
type Watcher struct {
	Databases evidence.Databases
	Snapshot  func() *records.Snapshot
	Counters  func() *telemetry.Snapshot

	dcbx   dcbx.Listener
	faults atomic.Pointer[[]explain.Finding]

	mu       sync.Mutex
	memories map[string]memory // by port
}

// memory is what has been learned of a port since its link came up.
type memory struct {
	transitions int
	wrong       cabling.Neighbour // the last one that contradicted the plan
	foreign     bool              // the neighbour does not run SONiC
	hidden      bool              // the table's entry may hide another neighbour
}

// Findings returns the cables that are wrong.
func (w *Watcher) Findings() []explain.Finding {
	if faults := w.faults.Load(); faults != nil {
		return *faults
	}
	return nil
}

// Planned reports whether the document has a cable for a port.
func (w *Watcher) Planned(port string) bool {
	return slices.ContainsFunc(w.Snapshot().State.Intent.Translation.Cabling, func(c cabling.Cable) bool { return c.Port == port })
}

// View checks the cables now.
func (w *Watcher) View(ctx context.Context) (api.CablingView, error) {
	view, _, err := w.check(ctx)
	return view, err
}

// check also returns the ports to listen on: those that may lead to a server.
func (w *Watcher) check(ctx context.Context) (view api.CablingView, nics []string, err error) {
	const portTable, lldpTable = "PORT_TABLE:", "LLDP_ENTRY_TABLE:"
	ctx, cancel := context.WithTimeout(ctx, wait.ForReading)
	defer cancel()
	cables := slices.Clone(w.Snapshot().State.Intent.Translation.Cabling)
	var keys []string
	for _, cable := range cables {
		keys = append(keys, portTable+cable.Port, lldpTable+cable.Port)
	}
	rows, err := w.Databases.Rows(ctx, configdb.ApplDB, keys)
	if err != nil {
		return view, nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	links, memories := make(map[string]cabling.Link, len(cables)), make(map[string]memory, len(cables))
	for i := range cables {
		cable := &cables[i]
		entry := rows[lldpTable+cable.Port]
		listed := cabling.NewNeighbour(entry["lldp_rem_sys_name"], entry["lldp_rem_port_id"], entry["lldp_rem_port_desc"])
		link := cabling.Link{Down: rows[portTable+cable.Port]["oper_status"] == "down"}
		m := w.recall(cable.Port, link.Down)
		if system := entry["lldp_rem_sys_desc"]; system != "" {
			m.foreign = !strings.Contains(system, "SONiC")
		}
		if m.foreign {
			cable.PeerPortIs, cable.TwoReadings = "", false // only SONiC sends an alias in the place of a name
		}
		if !link.Down {
			heard, pfc, err := w.dcbx.Heard(cable.Port)
			if len(cable.Lossless) > 0 {
				link.PFC = pfc
				if err != nil {
					view.DCBXProblem = err.Error()
				}
			}
			m.hidden = m.hidden || len(entry) > 0 && listed.System == ""
			if !cable.ToSwitch || m.hidden {
				nics = append(nics, cable.Port)
			}
			link.Neighbour, m.wrong = cable.Choose(append([]cabling.Neighbour{listed}, heard...), m.wrong)
		}
		links[cable.Port], memories[cable.Port] = link, m
	}
	w.memories = memories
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
	return view, nics, nil
}

// recall returns what is remembered of a port, which is nothing once its link has been down.
func (w *Watcher) recall(name string, down bool) memory {
	m := w.memories[name]
	transitions := m.transitions
	if s := w.Counters(); s.ByName[name] != nil {
		transitions = s.Link(s.ByName[name]).Transitions
	}
	if !down && transitions == m.transitions {
		return m
	}
	w.dcbx.Forget(name)
	return memory{transitions: transitions}
}

// Run reports a fault once it has been seen twice running, since the two halves of a swap are not heard at the same moment.
func (w *Watcher) Run(ctx context.Context) {
	defer w.dcbx.Wait()
	var earlier map[string]cabling.State
	for wait.Sleep(ctx, cablingInterval) {
		view, nics, err := w.check(ctx)
		if err != nil {
			continue // Redis has an alarm of its own, and its silence mends no cable
		}
		w.dcbx.Follow(ctx, nics)
		var faults []explain.Finding
		states := map[string]cabling.State{}
		for _, v := range view.Cables {
			if !v.Fault() {
				continue
			}
			// A swap is one cause, told at the first of its ports.
			states[v.Port] = v.State
			if earlier[v.Port] != v.State {
				faults = append(faults, w.standing(v.Port)...)
			} else if states[v.SwappedWith] == "" {
				faults = append(faults, cablingFinding(v))
			}
		}
		earlier = states
		w.faults.Store(&faults)
	}
}

// standing returns the finding that a cable has while its new fault is not yet confirmed.
func (w *Watcher) standing(port string) []explain.Finding {
	return slices.DeleteFunc(slices.Clone(w.Findings()), func(f explain.Finding) bool { return f.Resource != port })
}

func cablingFinding(v cabling.Verdict) explain.Finding {
	finding := explain.Finding{
		Code: codeOf(v.State), Severity: explain.Warning, Resource: v.Port, Summary: v.Text,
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

func codeOf(state cabling.State) explain.Code { return explain.Code("cabling-" + state) }

// Codes returns those of the findings.
func Codes() []explain.Code {
	return []explain.Code{
		codeOf(cabling.Swapped), codeOf(cabling.WrongRail), codeOf(cabling.WrongPeer), codeOf(cabling.WrongPort), codeOf(cabling.PFCMismatch),
	}
}
