package units

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

type systemd map[string]string

func (s systemd) Systemctl(_ context.Context, _ string, args ...string) ([]byte, error) {
	if text, known := s[args[len(args)-1]]; known {
		return []byte(text), nil
	}
	return nil, errors.New("no answer")
}

func TestOnlyAFailedConditionExcusesAService(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New(systemd{
			"skipped.service":     "ConditionResult=no\nConditionTimestampMonotonic=9120337\n",
			"stopped.service":     "ConditionResult=yes\nConditionTimestampMonotonic=9120337\n",
			"never-tried.service": "ConditionResult=no\nConditionTimestampMonotonic=0\n",
		})
		go c.Run(t.Context())
		for service, want := range map[string]bool{"skipped": true, "stopped": false, "never-tried": false, "unanswered": false} {
			c.Unmet(service)
			synctest.Wait()
			if got := c.Unmet(service); got != want {
				t.Errorf("%s: unmet is %v, want %v", service, got, want)
			}
		}
	})
}
