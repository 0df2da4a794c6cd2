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
		want    []int
	}{
		{frame('a', pfc(0x28)...), []int{3, 5}},
		{frame('b'), []int{3, 5}},
		{frame('a', pfc(0x08)...)[:17], []int{3, 5}},
		{frame('a', pfc(0)...), []int{}},
		{frame('a'), nil},
	} {
		p.hear(step.payload, now)
		if got := p.priorities; !slices.Equal(got, step.want) || (got == nil) != (step.want == nil) {
			t.Errorf("step %d: %#v, want %#v", i, got, step.want)
		}
	}
}

func TestEverySenderIsANeighbourForItsTTL(t *testing.T) {
	var p port
	now := time.Now()
	p.hear(frame('a', 0x0a, 3, 'g', 'p', 'u'), now)
	for range 9 {
		p.hear(frame('b', pfc(0x20)...), now.Add(time.Minute))
	}
	if heard := p.neighbours(now); len(heard) != 2 || heard[0].System != "gpu" {
		t.Errorf("heard %+v", heard)
	}
	if heard := p.neighbours(now.Add(time.Hour)); heard != nil || !slices.Equal(p.priorities, []int{5}) {
		t.Errorf("after an hour: %+v, PFC on %v", heard, p.priorities)
	}
	for chassis := range byte(200) {
		p.hear(frame(chassis), now)
	}
	if len(p.senders) != maxSenders {
		t.Errorf("%d senders are kept", len(p.senders))
	}
}

func FuzzHear(f *testing.F) {
	f.Add(frame('a', pfc(0x28)...))
	f.Fuzz(func(t *testing.T, payload []byte) {
		var p port
		p.hear(payload, time.Now())
		if slices.ContainsFunc(p.priorities, func(priority int) bool { return priority > 7 }) {
			t.Error(p.priorities)
		}
	})
}
