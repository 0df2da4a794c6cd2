package ucentral

import (
	"bytes"
	"context"
	"sync/atomic"
	"testing"
	"time"

	"ucentral-agent/internal/lab/controller"
)

// newResyncRig has a device and a controller that agree on the document "old". The device refuses the document "bad",
// and holds every document until release is called.
func newResyncRig(t *testing.T) (r *rig, release func()) {
	r = newRig(t)
	r.config.SettleAfter = 500 * time.Millisecond
	check(r.Store(serial, 100, resyncDocument("old")))
	r.device.uuid.Store(100)
	r.device.document.Store(new(resyncDocument("old")))
	release = r.hold()
	held := r.device.onConfigure
	r.device.onConfigure = func(ctx context.Context, document []byte) Status {
		status := held(ctx, document)
		if bytes.Contains(document, []byte("bad")) {
			status.Error = Refused
		}
		return status
	}
	return r, release
}

func resyncDocument(name string) []byte { return []byte(`{"unit":{"name":"` + name + `"}}`) }

// startPush returns once the device has the document.
func (r *rig) startPush(name string) {
	before := r.device.configures.Load()
	go func() { _, _ = r.Push(r.ctx, serial, resyncDocument(name)) }()
	r.eventually(func() bool { return r.device.configures.Load() > before })
}

func (r *rig) requestState() {
	before := len(r.Notifications(serial, "state"))
	r.command("request", members{"message": "state"})
	r.await("state", before)
}

func (r *rig) agreeOn(name string) {
	r.t.Helper()
	r.eventually(func() bool {
		record := r.Device(serial)
		return record.Pending == nil && record.StoredUUID == r.device.UUID() && !r.Busy(serial) &&
			bytes.Contains(record.Stored, []byte(name)) && bytes.Contains(*r.device.document.Load(), []byte(name))
	})
}

func TestAUUIDIsReportedOnlyAfterItsReply(t *testing.T) {
	r, release := newResyncRig(t)
	r.connect().startPush("new")
	r.device.uuid.Store(r.Device(serial).PendingUUID) // the commit comes before the save
	r.requestState()
	if record := r.Device(serial); record.ReportedUUID != 100 || record.Resyncs != 0 {
		t.Errorf("uuid %d drew %d resyncs", record.ReportedUUID, record.Resyncs)
	}
	release()
	r.agreeOn("new")
}

func TestAPushUnderWaySurvivesAGatewayRestart(t *testing.T) {
	r, release := newResyncRig(t)
	r.connect().startPush("new")
	r.Stop()
	check(r.Resume())
	r.await("state", 1)
	release()
	r.agreeOn("new")
}

func TestAPushWithALowerUUIDSurvivesALostReply(t *testing.T) {
	r, release := newResyncRig(t)
	ahead := uint64(time.Now().Unix() + 1000)
	check(r.Store(serial, ahead, resyncDocument("old")))
	r.device.uuid.Store(ahead)
	r.connect().startPush("new")
	r.Disconnect(serial)
	r.await("connect", 1)
	release()
	r.agreeOn("new")
}

func TestAStateInTheGatewaysOwnWindow(t *testing.T) {
	r, release := newResyncRig(t)
	r.SetTiming(controller.Timing{Database: 200 * time.Millisecond})
	var reverted atomic.Bool
	r.device.onConfigure = func(_ context.Context, document []byte) Status {
		reverted.CompareAndSwap(false, bytes.Contains(document, []byte("old")))
		return Status{}
	}
	release()
	r.device.interval.Store(int64(10 * time.Millisecond))
	must(r.connect().Push(r.ctx, serial, resyncDocument("new")))
	r.agreeOn("new")
	if reverted.Load() || r.Device(serial).Resyncs == 0 {
		t.Errorf("reverted: %t, after %d resyncs", reverted.Load(), r.Device(serial).Resyncs)
	}
}

func TestAResyncThatCrossesAPushIsNotApplied(t *testing.T) {
	r, release := newResyncRig(t)
	r.connect()
	check(r.Store(serial, 200, resyncDocument("edited")))
	r.startPush("new")
	r.requestState()
	r.eventually(func() bool { return len(r.client.backlog.pushes) == 1 })
	release()
	r.eventually(func() bool { return !r.Busy(serial) && r.Device(serial).Pending == nil })
	r.requestState()
	r.requestState()
	r.agreeOn("new")
}

func TestALostRefusalIsNotAdopted(t *testing.T) {
	r, release := newResyncRig(t)
	r.connect().startPush("bad")
	r.Disconnect(serial)
	r.await("connect", 1)
	release()
	r.agreeOn("old")
}

// Dropping what is pending would lose a document that was queued after the refusal.
func TestARefusalThatArrivedDrawsNoResync(t *testing.T) {
	r, release := newResyncRig(t)
	release()
	must(r.connect().Push(r.ctx, serial, resyncDocument("bad")))
	r.command("ping", nil)
	r.Disconnect(serial)
	r.await("state", 1)
	if resyncs := r.Device(serial).Resyncs; resyncs != 0 {
		t.Errorf("%d resyncs", resyncs)
	}
}

func TestASwitchThatIsAheadStillTakesTheStoredDocument(t *testing.T) {
	r, release := newResyncRig(t)
	release()
	r.device.uuid.Store(500)
	r.device.document.Store(new(resyncDocument("another controller's")))
	r.connect().agreeOn("old")
}
