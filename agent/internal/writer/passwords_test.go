package writer_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/frr"
)

// RunningConfig has only what the passwords need.
func (l line) RunningConfig(context.Context) (frr.Config, error) {
	config, node := frr.Config{}, frr.Instance("default")
	l.with(func() {
		if l.applied.Has("BGP_PEER_GROUP|default|SPINES") {
			config[frr.Line{Node: node, Text: "neighbor SPINES peer-group"}] = true
		}
		for name, password := range l.passwords {
			config[frr.Line{Node: node, Text: "neighbor " + name + " password " + password}] = true
		}
	})
	return config, nil
}

func (l line) Configure(_ context.Context, steps []frr.Step) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.refusesPasswords {
		return errors.New("vtysh: exit status 1")
	}
	for _, step := range steps {
		switch words := strings.Fields(step[1]); {
		case len(words) == 4 && words[2] == "password":
			l.passwords[words[1]] = words[3]
		case len(words) == 4 && words[3] == "password":
			delete(l.passwords, words[2])
		}
	}
	return nil
}

func TestAPasswordIsTakenBackOnceFRRAnswers(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		r.says(r.apply(leaf{password: "hunter2"}, api.Order{Duration: time.Minute}).Text, "^applied")
		r.with(func() { r.refusesPasswords = true })
		time.Sleep(3 * time.Minute)
		r.with(func() { r.says(r.passwords, "SPINES:hunter2") })

		r.kill()
		r.with(func() { r.refusesPasswords = false })
		r.start()
		time.Sleep(time.Minute)
		r.with(func() { r.says(r.passwords, `^map\[\]$`) })
	})
}

func TestAPasswordThatAMemberWouldNotUseIsRefused(t *testing.T) {
	onVirtualTime(t, func(r *rig) {
		r.routed()
		r.with(func() { r.passwords[uplinks[0]] = "own" })
		r.says(r.apply(leaf{password: "hunter2"}, api.Order{}).Text, "^refused: .*Ethernet0 has a password of its own")
	})
}
