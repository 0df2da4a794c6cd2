package fabricsim

import "time"

// addNoise adds what slows no job by much, but shows on the counters.
func (w *world) addNoise() {
	for range 1 + len(w.nics)/16 {
		w.addShortIncast(oneOf(w.dice, w.nics...))
		w.addStalls(oneOf(w.dice, w.nics...))
		w.addTCP(oneOf(w.dice, w.nics...), w.between(0.01, 0.08), 0)
		oneOf(w.dice, w.ports...).damage = w.magnitude(1e-9, 5e-8)
	}
}

// addShortIncast has a few NICs answer one at the same moment, every few seconds.
func (w *world) addShortIncast(nic *port) {
	var flows []*flow
	for _, sender := range w.sendersTo(nic, w.from(2, 5)) {
		flows = append(flows, w.connect(sender, nic, 1, 1)...)
	}
	w.nowAndThen(func(step int) {
		w.at(step, func() {
			for _, f := range flows {
				f.send(f.demand)
			}
		})
	})
}

// addStalls stops a NIC from emptying its buffer for a moment, every few seconds.
func (w *world) addStalls(nic *port) {
	w.nowAndThen(func(step int) {
		w.at(step, func() { nic.stalled = true })
		w.at(step+w.from(1, 2), func() { nic.stalled = false })
	})
}

// addTCP sends lossy traffic to a NIC, from a step on.
func (w *world) addTCP(nic *port, share float64, step int) {
	for _, sender := range w.sendersTo(nic, 1) {
		f := w.connect(sender, nic, 1, share)[0]
		f.class = lossy
		w.lay(f)
		w.at(step, f.sendForever)
	}
}

func (w *world) nowAndThen(plan func(step int)) {
	gap := stepsIn(4 * time.Second)
	for step := w.IntN(gap); step < w.steps; step += w.from(gap, 3*gap) {
		plan(step)
	}
}
