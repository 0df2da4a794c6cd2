package writer

import (
	"context"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/bgpunit"
	"ucentral-agent/agent/internal/facts"
	"ucentral-agent/agent/internal/probation"
	"ucentral-agent/agent/internal/records"
	"ucentral-agent/agent/internal/restore"
	"ucentral-agent/agent/internal/saved"
	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/answer"
	"ucentral-agent/internal/evidence"
	"ucentral-agent/internal/linuxptp"
	"ucentral-agent/internal/settings"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/ucentral"
	"ucentral-agent/ptp"
)

// Databases is SONiC's Redis.
type Databases interface {
	evidence.Databases
	// Ready returns nil if CONFIG_DB is whole and may be written.
	Ready(ctx context.Context) error
	ReadConfig(ctx context.Context) (configdb.DB, error)
	Write(ctx context.Context, changes []configdb.Change) error
	// Room returns how many more bytes Redis will take.
	Room(ctx context.Context) (int64, error)
}

// Routing is FRR.
type Routing interface {
	bgpunit.Routing
	restore.Routing
	probation.Routing
	ForgetNeighbours(link string) error
}

// Services is the switch's programs and files.
type Services interface {
	bgpunit.Systemd
	saved.Files
	Clock
	Version() sonic.Version
	LockReload() (unlock func(), err error)
	KeepOriginal(original func() configdb.DB) error
	ForgetOriginal() error
	// Booting reports whether the switch has not been at its intent since it booted, and Booted says that now it is.
	Booting() bool
	Booted() error
}

// Clock is PTP's daemons.
type Clock interface {
	ClockSteps(wanted *ptp.Config) []linuxptp.Step
	SteerClock(ctx context.Context, wanted *ptp.Config) error
	AwaitClock(ctx context.Context, wanted *ptp.Config, sleep wait.Sleeper, patience time.Duration) answer.Answer
	RestartClock(ctx context.Context) error
}

// Options is all that the writer is given. Each call to the switch must have a deadline of its own.
type Options struct {
	Databases Databases
	Routing   Routing
	Services  Services

	// These only read.
	Observer evidence.Observer
	Facts    *facts.Gatherer
	// ObserveClock returns how far the running ptp section has taken effect.
	ObserveClock func(context.Context) (state, reason string)

	Records  *records.Records
	Settings *settings.Settings
	Alarms   *alarms.Set
	Log      *alarms.Log
	// Link is nil when the agent is standalone.
	Link *ucentral.Client
	// AfterLook is called after each look at CONFIG_DB, which leaves copies of it behind.
	AfterLook func()
}
