package collective

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/vishvananda/netlink"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/placement"
	"ucentral-agent/internal/lab"
	"ucentral-agent/internal/lab/kernel"
)

const (
	// burst is the packets that a shaper lets through at once. It makes up for a late timer.
	burst      = 3
	queueLimit = 256 << 20
	// still is how long no route may change before traffic starts.
	still, settlePatience = time.Second, time.Minute
)

// slowTimers keep the sessions up: the lab has no queue for control traffic, which waits behind the flows.
const slowTimers = `roles:
  leaf: {fabric: {bgp: {peer-groups: [{name: SPINES, bfd: false, hold-time: 180}]}}}
  spine: {fabric: {bgp: {peer-groups: [{name: LEAVES, bfd: false, hold-time: 180}]}}}
`

type bench struct {
	Options
	lab  *lab.Lab
	plan *fabric.Plan
	// intentFile is the operator's, and bare its text before the benchmark.
	intentFile, bare string
	progress         func(format string, args ...any)
}

// Measure runs the benchmark on a lab of LabSize, from a process that runs there as the operator. It steers the fabric only through ucentral-fabric.
func Measure(ctx context.Context, l *lab.Lab, options Options, progress func(format string, args ...any)) (Report, error) {
	b := bench{Options: options, lab: l, intentFile: os.Getenv("UCENTRAL_INTENT"), progress: progress}
	report := Report{Source: FromLab, Runs: []Run{}, Options: options, Switches: len(l.Fabric.Switches)}
	bare, err := os.ReadFile(b.intentFile)
	if err != nil {
		return report, err
	}
	b.bare = string(bare)
	b.plan, err = ReadPlan(filepath.Dir(b.intentFile))
	if err == nil {
		err = b.shape()
	}
	for i := 0; err == nil && i < len(options.Modes); i++ {
		err = b.measureMode(ctx, &report, options.Modes[i])
	}
	if err != nil || options.Failover {
		return report, err
	}
	model, err := Model(b.plan, options)
	for i, run := range report.Runs {
		if modelled := model.find(run.Pattern, run.Mode, run.UplinkDown); modelled != nil {
			report.Runs[i].Model = &modelled.Utilisation
		}
	}
	return report, err
}

func (b bench) bytesPerSecond() float64 { return float64(b.Megabits) * 1e6 / 8 }

// shape limits both directions of every cable, the servers' too.
func (b bench) shape() (err error) {
	for _, cable := range b.plan.Cables {
		err = errors.Join(err, b.shapeEnd(cable.A, queueLimit), b.shapeEnd(cable.B, queueLimit))
	}
	return err
}

// shapeEnd gives a port a queue of some bytes.
func (b bench) shapeEnd(end fabric.End, limit uint32) error {
	namespace := end.Device.Name
	if end.Device.Role == fabric.Server {
		namespace += "/" + end.Port
	}
	err := lab.Enter(namespace, func() error {
		link, err := netlink.LinkByName(end.Port)
		if err != nil {
			return err
		}
		return netlink.QdiscReplace(kernel.Shaper(link.Attrs().Index, uint64(b.bytesPerSecond()), burst*frame, limit))
	})
	if err != nil {
		return fmt.Errorf("shaping %s: %w", end, err)
	}
	return nil
}

func operate(ctx context.Context, args ...string) error {
	output, err := exec.CommandContext(ctx, "ucentral-fabric", args...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("ucentral-fabric %s: %w\n%s", args[0], err, output)
	}
	return nil
}

// push rolls a mode out, and returns the routes that it leads to.
func (b bench) push(ctx context.Context, mode string) (routes string, err error) {
	if mode == Placed {
		mode = Pinned
	}
	intent := b.bare + "paths: " + mode + "\n"
	if !b.Failover {
		intent += slowTimers
	}
	err = os.WriteFile(b.intentFile, []byte(intent), 0o644)
	if err == nil {
		err = await(ctx, func() error { return operate(ctx, "verify") }) // the switches may only just have begun to hear each other
	}
	if err == nil {
		err = operate(ctx, "push", "--settle=0s")
	}
	if err != nil {
		return "", err
	}
	return b.settledRoutes(ctx)
}

func (b bench) measureMode(ctx context.Context, report *Report, mode string) error {
	whole, err := b.push(ctx, mode)
	if err != nil {
		return err
	}
	if b.Failover {
		return b.measureFailover(ctx, report, mode, whole)
	}
	measure := func(s scene, draw int) (float64, error) { return b.measure(ctx, s, mode, draw) }
	err = report.addRuns(b.plan, mode, nil, measure)
	if err != nil || b.AllUp {
		return err
	}
	failing := failingLink(b.plan)
	err = b.setLink(ctx, failing, false)
	if err == nil {
		_, err = b.settledRoutes(ctx)
	}
	if err == nil {
		err = report.addRuns(b.plan, mode, failing.Cable, measure)
	}
	if err != nil {
		return err
	}
	return errors.Join(b.setLink(ctx, failing, true), b.awaitRoutes(ctx, whole))
}

func (b bench) awaitRoutes(ctx context.Context, wanted string) error {
	return await(ctx, func() error {
		now, err := b.routes()
		if err == nil && now != wanted {
			err = errors.New("the routes are not as they were before the link failed")
		}
		return err
	})
}

// measure returns the utilisation of one transfer.
func (b bench) measure(ctx context.Context, s scene, mode string, draw int) (utilisation float64, err error) {
	var flows []placement.Flow
	for i, j := range s.jobs {
		flows = append(flows, j.flows()...)
		if mode == Placed {
			err = errors.Join(err, b.place(ctx, fmt.Sprint("job-", i+1), j))
			defer func() {
				err = errors.Join(err, operate(ctx, "place", nodeList(j), "--job", fmt.Sprint("job-", i+1), "--end"))
			}()
		}
	}
	if err == nil && mode == Placed {
		_, err = b.settledRoutes(ctx)
	}
	if err != nil {
		return 0, err
	}
	all, err := open(flows, draw)
	if err != nil {
		return 0, err
	}
	defer all.close()
	patience := time.Duration(patiencePerIdealTime*b.Seconds) * time.Second
	_, err = all.transfer(ctx, 1, patience) // for ARP
	if err != nil {
		return 0, err
	}
	time.Sleep(100 * time.Millisecond)
	ideal, _ := s.times(nil, rand.New(rand.NewPCG(0, 0)))
	packets := math.Ceil(float64(b.Seconds) * b.bytesPerSecond() / frame / ideal)
	took, err := all.transfer(ctx, int(packets), patience)
	utilisation = (ideal*packets - burst) * frame / b.bytesPerSecond() / took.Seconds() // the first burst takes no time
	b.progress("%s, %s%s: %.1f%%", mode, s.pattern, map[bool]string{true: ", an uplink down"}[s.down != nil], 100*utilisation)
	return utilisation, err
}

func nodeList(j job) string {
	var names []string
	for _, server := range j.servers {
		names = append(names, server.Name)
	}
	return strings.Join(names, ",")
}

// place tells ucentral-fabric of a job as its operator would: a ring by its order, and a tree or pairs by lines in the form of NCCL's log.
func (b bench) place(ctx context.Context, name string, j job) error {
	args := []string{"place", nodeList(j), "--job", name}
	switch j.pattern {
	case Ring:
		return operate(ctx, args...)
	case AllToAll:
		return operate(ctx, append(args, "--all-to-all")...)
	}
	var log []byte
	channel := 0
	for from, to := range j.pairs() {
		for _, end := range []struct {
			rank int
			role string
		}{{from, "send"}, {to, "receive"}} {
			log = fmt.Appendf(log, "%s:1:1 [0] NCCL INFO Channel %02d/0 : %d[0] -> %d[0] [%s] via NET/IB/0\n", j.servers[end.rank].Name, channel, from, to, end.role)
		}
		channel++
	}
	file := filepath.Join(filepath.Dir(b.intentFile), "nccl.log")
	return errors.Join(os.WriteFile(file, log, 0o644), operate(ctx, append(args, "--nccl-log", file)...))
}

// routes describes every switch's IPv4 routes, as Linux forwards by them.
func (b bench) routes() (string, error) {
	var lines []string
	for _, s := range b.plan.Switches {
		err := lab.Enter(s.Name, func() error {
			routes, err := netlink.RouteList(nil, netlink.FAMILY_V4)
			for _, route := range routes {
				lines = append(lines, fmt.Sprint(s.Name, route.Dst, route.LinkIndex))
				for _, hop := range route.MultiPath {
					lines = append(lines, fmt.Sprint(s.Name, route.Dst, hop.LinkIndex, hop.Hops))
				}
			}
			return err
		})
		if err != nil {
			return "", err
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n"), nil
}

// settledRoutes waits until they have stopped changing.
func (b bench) settledRoutes(ctx context.Context) (routes string, err error) {
	since := time.Now()
	err = await(ctx, func() error {
		now, err := b.routes()
		if now != routes {
			routes, since = now, time.Now()
		}
		if err == nil && time.Since(since) < still {
			err = errors.New("the routes keep changing")
		}
		return err
	})
	return routes, err
}

func await(ctx context.Context, check func() error) error {
	return lab.Poll(ctx, settlePatience, check)
}
