package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"ucentral-agent/internal/lab/frr"
	"ucentral-agent/internal/lab/simulated"
	"ucentral-agent/internal/lab/topology"
)

// fabricTTL is what a ping's reply arrives with after a leaf, a spine and a leaf.
const fabricTTL = 64 - 3

// Report is what was measured on a fabric.
type Report struct {
	BGP         Count          `json:"bgp"` // cables between switches with a session that both ends call up
	BFD         Count          `json:"bfd"`
	Routes      Count          `json:"routes"`  // kernel routes that use every path of the cabling plan
	Cabling     Count          `json:"cabling"` // cables that the agent at each switch end calls correct
	Switches    []SwitchReport `json:"switches"`
	Pings       []Ping         `json:"pings"`
	Faults      int            `json:"faults"`
	Storm       *Storm         `json:"storm,omitempty"`
	Seconds     float64        `json:"seconds"`
	MemoryBytes int64          `json:"memory-bytes"`
	Processes   int            `json:"processes"`
	Problems    []string       `json:"problems"`
}

// Count sets what was found beside what the plan calls for.
type Count struct {
	Found  int `json:"found"`
	Wanted int `json:"wanted"`
}

func (c Count) String() string { return fmt.Sprintf("%d of %d", c.Found, c.Wanted) }

func (c *Count) add(found bool) {
	c.Wanted++
	if found {
		c.Found++
	}
}

// SwitchReport is one switch's part of a Report.
type SwitchReport struct {
	Name     string    `json:"name"`
	BGP      Count     `json:"bgp"`
	BFD      Count     `json:"bfd"`
	Routes   Count     `json:"routes"`
	Cabling  Count     `json:"cabling"`
	Widths   []int     `json:"widths"` // the distinct numbers of next hops
	Sections []Section `json:"sections"`
}

// Section is the agent's own account of one part of its document.
type Section struct {
	Name   string `json:"name"`
	State  string `json:"state"`
	Reason string `json:"reason,omitempty"`
}

// Ping is one ping between NICs.
type Ping struct {
	From    string     `json:"from"`
	To      string     `json:"to"`
	Address netip.Addr `json:"address"`
	TTL     int        `json:"ttl"` // 0 without an answer
}

func (r *Report) problem(format string, args ...any) {
	r.Problems = append(r.Problems, fmt.Sprintf(format, args...))
}

// sessions asks a switch's FRR on which ports BGP carries routes and BFD is up.
func sessions(root string) (bgp, bfd map[string]bool, err error) {
	show := func(daemon, command string, into any) error {
		text, err := frr.Show(root, daemon, command)
		if err != nil {
			return err
		}
		return json.Unmarshal([]byte(text), into)
	}
	var summary struct {
		IPv4Unicast struct {
			Peers map[string]struct{ State, PeerState string }
		}
	}
	var peers []struct{ Interface, Status string }
	err = errors.Join(show("bgpd", "show bgp summary json", &summary), show("bfdd", "show bfd peers json", &peers))
	bgp, bfd = map[string]bool{}, map[string]bool{}
	for port, peer := range summary.IPv4Unicast.Peers {
		bgp[port] = peer.State == "Established" && peer.PeerState != "Policy"
	}
	for _, peer := range peers {
		bfd[peer.Interface] = bfd[peer.Interface] || peer.Status == "up"
	}
	return bgp, bfd, err
}

func (l demo) measureRouting(ctx context.Context) Report {
	report := Report{Problems: []string{}}
	bgp, bfd := map[string]map[string]bool{}, map[string]map[string]bool{}
	for _, s := range l.Fabric.Switches {
		var sessionsErr error
		bgp[s.Name], bfd[s.Name], sessionsErr = sessions(l.Root(s.Name))
		widths, routesErr := l.routeWidths(ctx, s.Name)
		if err := errors.Join(sessionsErr, routesErr); err != nil {
			report.problem("%s: %v", s.Name, err)
		}
		one := SwitchReport{Name: s.Name}
		for _, cable := range l.Fabric.Uplinks(s.Name) {
			one.BGP.add(bgp[s.Name][cable.A.Port])
			one.BFD.add(bfd[s.Name][cable.A.Port])
		}
		planned := map[netip.Prefix]int{}
		for _, neighbour := range simulated.Neighbours(l.Fabric, s.Name) {
			for _, prefix := range neighbour.Prefixes {
				planned[prefix]++
			}
		}
		for prefix, width := range planned {
			one.Routes.add(widths[prefix] == width)
			report.Routes.add(widths[prefix] == width)
			one.Widths = append(one.Widths, widths[prefix])
		}
		slices.Sort(one.Widths)
		one.Widths = slices.Compact(one.Widths)
		report.Switches = append(report.Switches, one)
	}
	for _, cable := range l.Fabric.Cables {
		if a, b := cable.A, cable.B; bgp[a.Device] != nil && bgp[b.Device] != nil {
			report.BGP.add(bgp[a.Device][a.Port] && bgp[b.Device][b.Port])
			report.BFD.add(bfd[a.Device][a.Port] && bfd[b.Device][b.Port])
		}
	}
	if report.BGP.Found < report.BGP.Wanted || report.BFD.Found < report.BFD.Wanted || report.Routes.Found < report.Routes.Wanted {
		report.problem("only %s BGP sessions, %s BFD sessions and %s routes with full ECMP", report.BGP, report.BFD, report.Routes)
	}
	return report
}

// routeWidths asks a switch's kernel how many next hops each route has.
func (l demo) routeWidths(ctx context.Context, name string) (map[netip.Prefix]int, error) {
	text, err := l.output(ctx, name, "ip", "-json", "-4", "route", "show", "proto", "186") // RTPROT_BGP
	if err != nil {
		return nil, fmt.Errorf("ip route: %w", err)
	}
	var routes []struct {
		Dst      string
		Nexthops []struct{}
	}
	if err := json.Unmarshal(text, &routes); err != nil {
		return nil, err
	}
	widths := map[netip.Prefix]int{}
	for _, route := range routes {
		prefix, err := netip.ParsePrefix(route.Dst)
		if err != nil {
			prefix, _ = netip.ParsePrefix(route.Dst + "/32")
		}
		widths[prefix] = max(len(route.Nexthops), 1)
	}
	return widths, nil
}

// askAgents runs a command on every switch at once. The results are in the order of the switches.
func (l demo) askAgents(ctx context.Context, args ...string) ([][]byte, []error) {
	texts, errs := make([][]byte, len(l.Fabric.Switches)), make([]error, len(l.Fabric.Switches))
	var asking sync.WaitGroup
	for i, s := range l.Fabric.Switches {
		asking.Go(func() {
			texts[i], errs[i] = l.output(ctx, s.Name, append([]string{"ucentral-agent", "--json"}, args...)...)
		})
	}
	asking.Wait()
	return texts, errs
}

func (l demo) measureSections(ctx context.Context, report *Report) {
	texts, runErrs := l.askAgents(ctx, "status")
	for i := range report.Switches {
		s := &report.Switches[i]
		var status struct{ Sections []Section }
		// An unhealthy agent exits with 1 and still describes itself.
		text, runErr := texts[i], runErrs[i]
		if err := json.Unmarshal(text, &status); err != nil || len(status.Sections) == 0 {
			report.problem("%s: the agent reports no sections: %v", s.Name, errors.Join(runErr, err))
		}
		s.Sections = status.Sections
		for _, needed := range []string{"roce", "bgp"} {
			if !slices.ContainsFunc(s.Sections, func(section Section) bool { return section.Name == needed }) {
				report.problem("%s: the agent reports no %s section", s.Name, needed)
			}
		}
		for _, section := range s.Sections {
			// ARS is an extra, which stock SONiC lacks.
			if section.State != "confirmed" && (section.State != "unsupported" || section.Name != "ars") {
				report.problem("%s: section %s is %s: %s", s.Name, section.Name, section.State, section.Reason)
			}
		}
	}
}

// measureCabling asks each agent about each of its cables, and returns those that are not correct.
func (l demo) measureCabling(ctx context.Context, report *Report) error {
	var problems []error
	correct, doubted := map[topology.End]bool{}, map[topology.End]bool{}
	texts, runErrs := l.askAgents(ctx, "show", "cabling")
	for i := range report.Switches {
		s := &report.Switches[i]
		var view struct {
			Cables []struct{ Port, State, Text string }
		}
		text, runErr := texts[i], runErrs[i]
		if err := json.Unmarshal(text, &view); err != nil {
			problems = append(problems, fmt.Errorf("%s: show cabling: %w", s.Name, errors.Join(runErr, err)))
		}
		for _, cable := range view.Cables {
			correct[topology.End{Device: s.Name, Port: cable.Port}] = cable.State == "correct"
			if cable.State != "correct" {
				problems = append(problems, fmt.Errorf("%s: the cable of %s is %s: %s", s.Name, cable.Port, cable.State, cable.Text))
			}
		}
		s.Cabling = Count{}
		for _, cable := range l.Fabric.CablesOf(s.Name) {
			s.Cabling.add(correct[cable.A])
			doubted[cable.A] = !correct[cable.A]
		}
	}
	report.Cabling = Count{}
	for _, cable := range l.Fabric.Cables {
		report.Cabling.add(!doubted[cable.A] && !doubted[cable.B])
	}
	if report.Cabling.Found < report.Cabling.Wanted {
		problems = append(problems, fmt.Errorf("only %s cables are verified", report.Cabling))
	}
	return errors.Join(problems...)
}

func (l *Lab) output(ctx context.Context, target string, args ...string) ([]byte, error) {
	command, err := l.Command(ctx, target, args...)
	if err != nil {
		return nil, err
	}
	return command.Output()
}

// shareASpine is false for leaves of separate rails.
func (l demo) shareASpine(a, b string) bool {
	uplinks := l.Fabric.Uplinks(b)
	return slices.ContainsFunc(l.Fabric.Uplinks(a), func(x topology.Cable) bool {
		return slices.ContainsFunc(uplinks, func(y topology.Cable) bool { return x.B.Device == y.B.Device })
	})
}

// measurePings pings from the first NIC of each leaf to the last NIC of every other.
func (l demo) measurePings(ctx context.Context, report *Report) {
	var firsts, lasts []topology.NIC
	nics := l.Fabric.NICs()
	for i, nic := range nics {
		if i == 0 || nics[i-1].Leaf != nic.Leaf {
			firsts = append(firsts, nic)
		}
		if i == len(nics)-1 || nics[i+1].Leaf != nic.Leaf {
			lasts = append(lasts, nic)
		}
	}
	ttl := regexp.MustCompile(`ttl=(\d+)`)
	for _, from := range firsts {
		for _, to := range lasts {
			if from.Leaf == to.Leaf || !l.shareASpine(from.Leaf, to.Leaf) {
				continue
			}
			ping := Ping{From: from.String(), To: to.String(), Address: to.Address.Addr()}
			text, err := l.output(ctx, ping.From, "ping", "-n", "-c", "1", "-i", "0.2", "-w", "2", ping.Address.String())
			if match := ttl.FindSubmatch(text); match != nil {
				ping.TTL, _ = strconv.Atoi(string(match[1]))
			}
			if ping.TTL == 0 {
				report.problem("ping from %s to %s: %v", ping.From, ping.To, err)
			} else if ping.TTL != fabricTTL {
				report.problem("ping from %s to %s: TTL %d, not %d", ping.From, ping.To, ping.TTL, fabricTTL)
			}
			report.Pings = append(report.Pings, ping)
		}
	}
}

// measureHealth adds the faults, and the memory of every process in the lab.
func (l demo) measureHealth(ctx context.Context, report *Report) {
	status, err := l.Status(ctx)
	if err != nil {
		report.problem("%v", err)
		return
	}
	report.Faults = status.Faults
	for _, s := range status.Switches {
		for _, fault := range s.Faults {
			report.problem("%s: %s", s.Name, fault)
		}
	}
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/root/proc/[0-9]*/smaps_rollup", status.PID))
	pss := regexp.MustCompile(`(?m)^Pss:\s+(\d+) kB`)
	for _, file := range files {
		// A process that has ended since has no memory.
		text, _ := os.ReadFile(file)
		if match := pss.FindSubmatch(text); match != nil {
			kibibytes, _ := strconv.ParseInt(string(match[1]), 10, 64)
			report.MemoryBytes += kibibytes << 10
			report.Processes++
		}
	}
}
