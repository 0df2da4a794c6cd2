package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/lab/control"
	"ucentral-agent/internal/lab/device"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/labtest"
	"ucentral-agent/internal/lab/simulated"
	"ucentral-agent/internal/testenv"
)

// judged is a leaf of twelve ports whose first eight lead to a spine. The same test can have it run the stand-in or SONiC's own programs.
type judged struct {
	*box
	// frrConfig returns FRR's running configuration.
	frrConfig func() string
}

// spineRoute is what the spine advertises.
const spineRoute = "ROUTE 10.1.0.200/32"

type bootFunc func(t *testing.T, spec image.Spec) judged

func judgedAgent() string { return cmp.Or(*otherAgent, filepath.Join(binDir, "ucentral-agent")) }

func bootStandIn(t *testing.T, spec image.Spec) judged {
	spec.Ports = 12
	s := labtest.Start(t, labtest.Options{Spec: spec, Neighbours: spineOn(spec, 8, "10.1.0.200/32"), Agent: judgedAgent()})
	j := judged{newBox(t, s.Root, s.DB(4)), func() string {
		return string(must(exec.Command(filepath.Join(s.Root, "usr/bin/vtysh"), "-c", "show running-config").Output())(t))
	}}
	j.log = filepath.Join(s.Root, "var/log/ucentral-agent.log")
	j.awaitAgent()
	return j
}

func (j judged) run(args ...string) string {
	j.t.Helper()
	return must(control.Call(j.t.Context(), device.Socket(j.root), args...))(j.t)
}

func (j judged) awaitAgent() {
	j.t.Helper()
	testenv.Eventually(j.t, func() error {
		_, err := call[int](j.box, "alive", api.Order{})
		return err
	})
}

func (j judged) reboot() {
	j.t.Helper()
	j.run("inject", "reboot", "aged")
	j.awaitAgent()
}

// shows waits until the ASIC passes a test.
func (j judged) shows(test func(asicState) error) {
	j.t.Helper()
	testenv.Eventually(j.t, func() error {
		state, err := readASIC(j.root)
		return errors.Join(err, test(state))
	})
}

func (j judged) has(key string, texts ...string) {
	j.t.Helper()
	j.shows(func(s asicState) error { return s.has(key, texts...) })
}

// reports waits until a section's state and reason start with a text.
func (j judged) reports(section, wanted string) {
	j.t.Helper()
	testenv.Eventually(j.t, func() error {
		sections := j.status().Sections
		matches := func(s api.Section) bool {
			return s.Name == section && strings.HasPrefix(s.State+": "+s.Reason, wanted)
		}
		if !slices.ContainsFunc(sections, matches) {
			return fmt.Errorf("%s is not %q: %+v", section, wanted, sections)
		}
		return nil
	})
}

var heardRouter = regexp.MustCompile(`^NEIGH_TABLE:(\w+):169\.254\.0\.1\|(SET|DEL)`)

// idle waits until swss has no pending task.
func (j judged) idle() {
	j.t.Helper()
	testenv.Eventually(j.t, func() error {
		for task := range strings.Lines(j.run("waiting")) {
			// zebra makes and drops this neighbour by what it hears, also on a port that is not routed. No row causes that.
			heard := heardRouter.FindStringSubmatch(task)
			if heard == nil || heard[2] == "SET" && j.rows().Has("INTERFACE|"+heard[1]) {
				return fmt.Errorf("swss is stuck on %s", task)
			}
		}
		return nil
	})
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	check(t, json.Unmarshal([]byte(text), &value))
	return value
}

// spineOn cables a switch's first ports to a spine that advertises a prefix.
func spineOn(spec image.Spec, ports int, prefix string) map[string]simulated.Neighbour {
	neighbours := map[string]simulated.Neighbour{}
	for _, port := range spec.PortNames()[:ports] {
		neighbours[port] = simulated.Neighbour{ASN: 65000, Prefixes: []netip.Prefix{netip.MustParsePrefix(prefix)}}
	}
	return neighbours
}
