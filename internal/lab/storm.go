package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

const (
	stormPatience = time.Minute
	// The victims take longer to show, since rates are means over 5 s.
	victimsShow = 4 * time.Second
)

// Storm is how the demo's last step went.
type Storm struct {
	Switch string `json:"switch"`
	Port   string `json:"port"`
	// Seconds is the time from its start until diagnose named it first.
	Seconds float64 `json:"seconds"`
}

// nameStorm has a server pause its leaf without end, until diagnose names that port as the first cause.
// It returns nil where there is no server, or no simulated counter.
func (l demo) nameStorm(ctx context.Context) (storm *Storm, err error) {
	leaf, port := l.firstServerPort()
	if leaf == "" || l.SONiC != "" {
		return nil, nil
	}
	l.progress("$ ucentral-lab inject pfc-storm %s %s", leaf, port)
	started := time.Now()
	if err := l.Inject(ctx, "pfc-storm", leaf, port); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, l.Inject(ctx, "pfc-storm", leaf, port, "end")) }()

	storm = &Storm{Switch: leaf, Port: port}
	if err := Poll(ctx, stormPatience, func() error { return l.findStorm(ctx, storm) }); err != nil {
		return nil, err
	}
	storm.Seconds = time.Since(started).Seconds()
	time.Sleep(victimsShow)
	_ = l.operate(ctx, "diagnose") // it exits with 1, since there is a cause
	return storm, nil
}

func (l demo) findStorm(ctx context.Context, storm *Storm) error {
	output, _ := l.output(ctx, Operator, "ucentral-fabric", "diagnose", "--json") // what it prints is judged
	var diagnosis struct {
		Causes []struct{ Code, Switch, Port string }
	}
	if json.Unmarshal(output, &diagnosis) == nil && len(diagnosis.Causes) > 0 {
		if first := diagnosis.Causes[0]; first.Code == "pfc-storm" && first.Switch == storm.Switch && first.Port == storm.Port {
			return nil
		}
	}
	return fmt.Errorf("diagnose does not name the storm on %s %s first: %.500s", storm.Switch, storm.Port, output)
}
