package frr

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Passwords returns the TCP-MD5 password of each of the default VRF's groups and neighbours that has one.
func (c Config) Passwords() map[string]string {
	passwords := map[string]string{}
	for line := range c {
		words := strings.Fields(line.Text)
		if line.Node == Instance("default") && len(words) == 4 && words[0] == "neighbor" && words[2] == "password" {
			passwords[words[1]] = words[3]
		}
	}
	return passwords
}

// PasswordSteps returns the steps that give some groups and neighbours their passwords, where "" is none.
// missing has those that FRR does not know, and that are to have one.
func (c Config) PasswordSteps(byGroup map[string]string) (steps []Step, missing []string) {
	router, found, known := "", c.Passwords(), map[string]bool{}
	for line := range c {
		words := strings.Fields(line.Text)
		if line.Node == "" && len(words) == 3 && nodeName(words) == Instance("default") {
			router = line.Text
		}
		if line.Node == Instance("default") && len(words) > 2 && words[0] == "neighbor" {
			known[words[1]] = true
		}
	}
	for _, group := range slices.Sorted(maps.Keys(byGroup)) {
		neighbor := "neighbor " + group
		switch wanted := byGroup[group]; {
		case found[group] == wanted:
		case !known[group]:
			missing = append(missing, group)
		case wanted == "":
			steps = append(steps, Step{router, "no " + neighbor + " password", "exit"})
		default:
			steps = append(steps, Step{router, neighbor + " password " + wanted, "exit"})
		}
	}
	return steps, missing
}

// Configurer runs steps in FRR.
type Configurer interface {
	RunningConfig(ctx context.Context) (Config, error)
	Configure(ctx context.Context, steps []Step) error
}

// SetPasswords gives some groups their passwords, and reads them back. Its errors hold none.
func SetPasswords(ctx context.Context, routing Configurer, wanted func(found map[string]string) map[string]string) error {
	for attempt := 0; ; attempt++ {
		running, err := routing.RunningConfig(ctx)
		if err != nil {
			return err
		}
		steps, missing := running.PasswordSteps(wanted(running.Passwords()))
		switch {
		case steps == nil && missing == nil:
			return nil
		case steps == nil:
			return fmt.Errorf("FRR does not have %s", strings.Join(missing, ", "))
		case attempt > 0 || routing.Configure(ctx, steps) != nil: // vtysh's error would repeat the command
			return errors.New("FRR does not take it")
		}
	}
}
