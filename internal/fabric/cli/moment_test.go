package cli

import (
	"testing"
	"time"
)

func TestWaysToWriteAMoment(t *testing.T) {
	now := time.Date(2026, time.March, 2, 9, 30, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"": "03-02 08:30:00", "10m": "03-02 08:20:00", "-90s": "03-02 08:28:30", "09:05": "03-02 08:05:00", "23:00:07": "03-01 22:00:07",
		"2026-03-01 14:05": "03-01 13:05:00", "2026-03-01T14:05:30Z": "03-01 14:05:30", "yesterday": "", "2026-03-02 09:31": "", "25:00": "",
	} {
		at, err := parseMoment(text, now)
		if (err != nil) != (want == "") || err == nil && at.UTC().Format("01-02 15:04:05") != want {
			t.Errorf("%q is %s, %v", text, at, err)
		}
	}
}
