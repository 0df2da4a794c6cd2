// Package clock runs PTP's daemons for the writer, and watches them: what to show, how far the section has taken effect, and what is wrong.
package clock

import (
	"context"
	"time"

	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/internal/answer"
	"ucentral-agent/internal/linuxptp"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/ptp"
)

// helperTrial is how long phc2sys and synce4l must survive for a push to count.
const helperTrial = time.Second

// Daemons starts and stops the PTP daemons. Only the writer may use it.
type Daemons struct{ Host sonic.Host }

// ClockSteps returns the daemons that differ from what is wanted.
func (d Daemons) ClockSteps(wanted *ptp.Config) []linuxptp.Step {
	return linuxptp.Steps(d.Host, wanted)
}

// SteerClock makes what is wanted run.
func (d Daemons) SteerClock(ctx context.Context, wanted *ptp.Config) error {
	return linuxptp.Steer(ctx, d.Host, wanted)
}

// RestartClock restarts ptp4l, unless it is stopped.
func (d Daemons) RestartClock(ctx context.Context) error { return linuxptp.Restart(ctx, d.Host) }

// AwaitClock waits for the daemons to come up as asked. Hearing a grandmaster is not required: its switch may be pushed later.
func (d Daemons) AwaitClock(ctx context.Context, config *ptp.Config, sleep wait.Sleeper, patience time.Duration) answer.Answer {
	var fault error
	settled := sleep.Until(ctx, patience, func() answer.Answer {
		reading, silence := linuxptp.Read(ctx, d.Host, config.Domain)
		if silence == nil {
			fault = Mismatch(config, reading)
			return answer.Good()
		}
		fault = linuxptp.CheckActive(ctx, d.Host, config, ptp.PTP4L)
		if fault != nil {
			return answer.Good() // there is nothing more to wait for
		}
		return answer.Bad("%v", silence)
	})
	if settled.Good() && fault == nil && len(config.Files) > 1 {
		sleep(ctx, helperTrial)
		fault = linuxptp.CheckActive(ctx, d.Host, config, ptp.PHC2Sys, ptp.SyncE4L)
	}
	if fault != nil {
		return answer.Bad("%v", fault)
	}
	return settled
}
