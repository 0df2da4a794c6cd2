// Package evidence looks for the effect of CONFIG_DB rows in ASIC_DB, STATE_DB and FRR.
// Nothing in SONiC acknowledges a write, so this is the only way to know that one took effect.
package evidence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
	"ucentral-agent/internal/sonic"
)

// Finding is a row whose effect was not seen.
type Finding struct {
	Key    string
	Reason string
	// Contradicted says that the switch shows something else. Otherwise there is no way to tell.
	Contradicted bool
	// Awaited says that the effect is worth a short wait, since a later stage could keep it from ever happening.
	Awaited bool
}

func (f Finding) String() string { return f.Key + ": " + f.Reason }

// Observer looks at one switch.
type Observer struct {
	Redis *redisdb.Conn
	Host  sonic.Host
}

// Question is a set of changes whose effect is looked for.
type Question struct {
	Changes []configdb.Change
	// Config is the CONFIG_DB in which their references are resolved.
	Config configdb.DB
	// Settled says that nothing more is to be written, so the ECMP groups must have their ARS.
	Settled bool
	// SkipFRR says that bgp runs in the wrong mode, and cannot show the rows yet.
	SkipFRR bool
}

// ErrNoSWSS reports that there is nobody to give evidence.
var ErrNoSWSS = errors.New("swss is not running")

// Check returns a finding for each change whose effect is not seen.
func (o Observer) Check(ctx context.Context, q Question) ([]Finding, error) {
	running, err := o.Redis.SWSSRunning(ctx)
	if err != nil {
		return nil, err
	}
	if !running {
		return nil, ErrNoSWSS
	}
	v := o.newView(ctx, q)
	var findings []Finding
	err = v.settle(func() {
		findings = findings[:0]
		for _, change := range q.Changes {
			if finding := v.check(change); finding != nil {
				finding.Key = change.Key
				findings = append(findings, *finding)
			}
		}
	})
	return findings, err
}

func contradicted(format string, args ...any) *Finding {
	return &Finding{Reason: fmt.Sprintf(format, args...), Contradicted: true}
}

func unknown(format string, args ...any) *Finding {
	return &Finding{Reason: fmt.Sprintf(format, args...)}
}

func (v *view) metadata(c configdb.Change) *Finding { return cmp.Or(v.hostname(c), v.hashSeed(c)) }

func (v *view) hostname(c configdb.Change) *Finding {
	if !c.Differs("hostname") {
		return nil
	}
	if text, _ := os.ReadFile(v.Host.Path("etc/hostname")); strings.TrimSpace(string(text)) != c.New["hostname"] {
		return unknown("hostcfgd has not set the host name yet")
	}
	return nil
}

// presence looks for a row that a daemon keeps for as long as the configured one is in force.
func (v *view) presence(c configdb.Change, db, key string) *Finding {
	switch found := v.row(db, key) != nil; {
	case c.New != nil && !found:
		return contradicted("%s has no %s", db, key)
	case c.New == nil && found:
		return contradicted("%s still has %s", db, key)
	}
	return nil
}

// applied compares a field of APPL_DB with the value wanted, if one is.
func (v *view) applied(key, field, wanted string) *Finding {
	if found := v.row(redisdb.Appl, key)[field]; wanted != "" && found != wanted {
		return contradicted("APPL_DB has %s %q, not %q", field, found, wanted)
	}
	return nil
}

// inApplDB is for the rows that a manager passes on unchanged.
func (v *view) inApplDB(c configdb.Change) *Finding {
	first := v.presence(c, redisdb.Appl, applKey(c.Key))
	for _, field := range c.Fields() {
		first = cmp.Or(first, v.applied(applKey(c.Key), field, c.New[field]))
	}
	return first
}
