package silence

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/cables"
	"ucentral-agent/agent/internal/clock"
	"ucentral-agent/agent/internal/find"
	"ucentral-agent/agent/internal/sessions"
	"ucentral-agent/agent/internal/status"
	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/jsondoc"
)

// codes returns every code that a finding or an alarm can have, in alphabetical order.
func codes() []string {
	var all []string
	others := []explain.Code{
		clock.Down, clock.GrandmasterLost, clock.GrandmasterChanged, clock.OffsetHigh, clock.PortFaulty,
		sessions.BFDDown, status.SectionFailed, status.SectionUnchecked,
	}
	for _, code := range slices.Concat(explain.Codes(), cables.Codes(), others) {
		all = append(all, string(code))
	}
	for _, kind := range alarms.Kinds() {
		all = append(all, kind.Code)
	}
	slices.Sort(all)
	return all
}

func (k *Keeper) readPorts(ctx context.Context) (*configdb.Ports, error) {
	ctx, cancel := context.WithTimeout(ctx, wait.ForReading)
	defer cancel()
	rows, err := k.Databases.Matching(ctx, configdb.ConfigDB, "PORT|*")
	return configdb.NewPorts(rows, nil), err
}

// Names returns all that can be silenced, and what is. Without Redis it has no ports.
func (k *Keeper) Names(ctx context.Context) (api.Names, error) {
	panel, _ := k.readPorts(ctx)
	return api.Names{Ports: configdb.Names(panel.All), Codes: codes(), Silenced: subjects(k.inForce())}, nil
}

// resolve returns the bare silence of a code, or those of the ports that a word stands for.
func (k *Keeper) resolve(ctx context.Context, word string) (explain.Silences, error) {
	if code := strings.ToLower(word); slices.Contains(codes(), code) {
		return explain.Silences{{Code: explain.Code(code)}}, nil
	}
	panel, err := k.readPorts(ctx)
	if err != nil {
		return nil, fmt.Errorf("%.60q is no alarm's code, and the ports cannot be read: %w", word, err)
	}
	var silences explain.Silences
	for _, port := range find.Ports(panel, word) {
		silences = append(silences, explain.Silence{Port: port.Name})
	}
	if len(silences) > 0 {
		return silences, nil
	}
	remedy := "give a port's name, alias or front-panel number, or a code such as link-down"
	if meant := jsondoc.NearMiss(word, codes()); meant != "" {
		remedy = fmt.Sprintf("did you mean %s?", meant)
	}
	return nil, fmt.Errorf("%.60q is neither a port of this switch nor an alarm's code; %s", word, remedy)
}
