package silence

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/explain"
)

const (
	// maxSilences has room for every port of the largest switch, and every code.
	maxSilences = 1024
	maxReason   = 200
)

// Set silences a port or a code. It replaces a silence that the same has already.
func (k *Keeper) Set(ctx context.Context, o api.Order) (api.Done, error) {
	if o.Duration <= 0 || o.Duration > explain.MaxSilence {
		return api.Done{}, fmt.Errorf("a silence lasts at most %s", explain.MaxSilence)
	}
	if utf8.RuneCountInString(o.Reason) > maxReason || strings.ContainsFunc(o.Reason, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return api.Done{}, fmt.Errorf("the reason must be one line of printable text, of at most %d characters", maxReason)
	}
	added, err := k.resolve(ctx, o.Key)
	if err != nil {
		return api.Done{}, err
	}
	return k.Change(ctx, func(silences explain.Silences) (explain.Silences, string, error) {
		now := time.Now()
		until := now.Add(o.Duration).Round(0) // by the wall clock, as after a restart
		silences, _ = without(silences, subjects(added))
		for _, s := range added {
			s.Who, s.Reason, s.Since, s.Until = o.Who, o.Reason, now, until
			silences = append(silences, s)
		}
		if len(silences) > maxSilences {
			return nil, "", fmt.Errorf("the limit of %d silences is reached; end one first", maxSilences)
		}
		text := fmt.Sprintf("%s silenced by %s until %s", configdb.Brief(subjects(added)), o.Who, until.UTC().Format(time.RFC3339))
		if o.Reason != "" {
			text += ": " + o.Reason
		}
		return silences, text, nil
	})
}

// End ends the silence of a port or a code. One that has ended already is no error.
func (k *Keeper) End(ctx context.Context, o api.Order) (api.Done, error) {
	// A port's own name needs no look at the switch: a breakout may have removed the port.
	names := []string{o.Key}
	if _, found := without(k.inForce(), names); len(found) == 0 {
		meant, err := k.resolve(ctx, o.Key)
		if err != nil {
			return api.Done{}, err
		}
		names = subjects(meant)
	}
	return k.Change(ctx, func(silences explain.Silences) (explain.Silences, string, error) {
		kept, ended := without(silences, names)
		if len(ended) == 0 {
			return kept, configdb.Brief(names) + " is not silenced", nil
		}
		return kept, fmt.Sprintf("silence of %s ended by %s", configdb.Brief(subjects(ended)), o.Who), nil
	})
}

// without splits off the silences of some ports or codes.
func without(silences explain.Silences, names []string) (kept, removed explain.Silences) {
	for _, s := range silences {
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, s.Subject()) }) {
			removed = append(removed, s)
		} else {
			kept = append(kept, s)
		}
	}
	return kept, removed
}

func subjects(silences explain.Silences) []string {
	names := make([]string, len(silences))
	for i, s := range silences {
		names[i] = s.Subject()
	}
	return names
}
