package collect

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"

	"ucentral-agent/internal/testenv"
	"ucentral-agent/telemetry"
)

func TestWatchCarrierOnAVeth(t *testing.T) {
	runtime.LockOSThread() // never unlocked, so that the thread ends with its namespace
	namespace, err := netns.New()
	if err != nil {
		testenv.Missing(t, "the right to make a network namespace")
	}
	defer namespace.Close()
	near := &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "Ethernet0"}, PeerName: "far"}
	far := &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "far"}}
	if err := errors.Join(netlink.LinkAdd(near), netlink.LinkSetUp(near)); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	events, ended := make(chan telemetry.LinkEvent, 64), make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if err := netns.Set(namespace); err != nil {
			ended <- err
			return
		}
		ended <- WatchCarrier(ctx, events)
	}()
	seen, up := map[bool]bool{}, false
	testenv.Eventually(t, func() error {
		toggle := netlink.LinkSetDown
		up = !up
		if up {
			toggle = netlink.LinkSetUp
		}
		err := toggle(far)
		time.Sleep(50 * time.Millisecond)
		for len(events) > 0 {
			if event := <-events; event.Port == "Ethernet0" {
				seen[event.Up] = true
			}
		}
		if len(seen) < 2 {
			return errors.Join(err, errors.New("not both up and down yet"))
		}
		return nil
	})
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("ended with %v", err)
	}
}
