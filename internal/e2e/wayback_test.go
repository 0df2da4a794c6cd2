package e2e

import (
	"errors"
	"strings"
	"testing"
	"time"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/testenv"
)

func TestAFullRedisIsSeenBeforeAnyRowIsDeleted(t *testing.T) {
	t.Parallel()
	_, b := standInBox(t, image.Spec{Ports: 4}, 2)
	b.start().apply(smallLeaf)
	before := b.rows()
	check(t, b.config.ConfigSet(t.Context(), "maxmemory", "1").Err())
	outcome := must(call[api.Outcome](b, "apply", api.Order{Document: strings.Replace(smallLeaf, "65101", "65111", 1)}))(t)
	check(t, b.config.ConfigSet(t.Context(), "maxmemory", "0").Err())
	if outcome.Result != api.Refused || !strings.Contains(outcome.Text, "maxmemory") {
		t.Errorf("%s", outcome.Text)
	}
	check(t, difference(b.rows(), before))
}

func TestNothingIsSavedWhileAReloadHoldsItsLock(t *testing.T) {
	t.Parallel()
	_, b := standInBox(t, image.Spec{Ports: 4}, 2)
	b.start().change("apply", api.Order{Document: smallLeaf, Duration: time.Hour})
	host := sonic.Host(b.root)
	var unlock func()
	testenv.Eventually(t, func() (err error) {
		unlock, err = host.LockReload()
		return err
	})
	_, err := call[api.Done](b, "confirm", api.Order{})
	if saved := must(host.SavedConfig())(t); err == nil || saved.Has(configdb.BGPGlobals) {
		t.Errorf("saved under the lock: %v", err)
	}
	unlock()
	check(t, b.config.HSet(t.Context(), "SNMP|LOCATION", "Location", "row 1").Err()) // as any reload would, this asks for a look
	testenv.Eventually(t, func() error {
		if saved := must(host.SavedConfig())(t); !saved.Has(configdb.BGPGlobals) || len(b.status().Alarms) > 0 {
			return errors.New("the save is still owed")
		}
		return nil
	})
}

func TestASwitchThatCannotBeCheckedIsNotHealthy(t *testing.T) {
	t.Parallel()
	db, platform := reference(t, traditionalSwitch)
	b := bareBox(t, db, testenv.Models(t, false), platform)
	b.start().apply(`{"unit": {"hostname": "leaf-1"}}`)
	if status := b.status(); status.Healthy || !status.Sections[0].Unchecked {
		t.Errorf("without swss: %+v", status)
	}
}
