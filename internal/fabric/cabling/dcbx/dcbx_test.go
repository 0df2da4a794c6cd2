package dcbx

import (
	"slices"
	"testing"
	"time"
)

// frame is an LLDPDU with a TTL of 120 s (IEEE 802.1AB, clause 8), from a chassis with a one-letter name.
func frame(chassis byte, tlvs ...byte) []byte {
	return slices.Concat([]byte{0x02, 2, 7, chassis, 0x04, 2, 5, 'p', 0x06, 2, 0, 120}, tlvs, []byte{0, 0})
}

func pfc(enabled byte) []byte { return []byte{0xfe, 6, 0x00, 0x80, 0xc2, 11, 8, enabled} }

func TestWhatIsRemembered(t *testing.T) {
	var p port
	now := time.Now()
	for i, step := range []struct {
		payload []byte
		after   time.Duration
		want    []int
	}{
		{frame('a', pfc(0x28)...), 0, []int{3, 5}},
		{frame('b'), 0, []int{3, 5}},
		{frame('a', pfc(0x08)...)[:17], 0, []int{3, 5}},
		{nil, 121 * time.Second, nil},
		{frame('a', pfc(0)...), 0, []int{}},
		{frame('a'), 0, nil},
	} {
		p.hear(step.payload, now)
		if got := p.advertised(now.Add(step.after)); !slices.Equal(got, step.want) || (got == nil) != (step.want == nil) {
			t.Errorf("step %d: %#v, want %#v", i, got, step.want)
		}
	}
}

func FuzzHear(f *testing.F) {
	f.Add(frame('a', pfc(0x28)...))
	f.Fuzz(func(t *testing.T, payload []byte) {
		var p port
		if p.hear(payload, time.Now()); slices.ContainsFunc(p.priorities, func(priority int) bool { return priority > 7 }) {
			t.Error(p.priorities)
		}
	})
}
