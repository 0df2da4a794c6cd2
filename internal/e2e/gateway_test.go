//go:build gateway

package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
)

// insideVariable marks the copy of the test that runs in a network namespace of its own.
const insideVariable = "UCENTRAL_GATEWAY_NAMESPACE"

// TestGateway runs against wlan-cloud-ucentralgw, the program that GATEWAY_BIN names.
func TestGateway(t *testing.T) {
	binary := os.Getenv("GATEWAY_BIN")
	if !filepath.IsAbs(binary) {
		t.Fatalf("GATEWAY_BIN is %q: set it to the absolute path of owgw, the program of wlan-cloud-ucentralgw 4.2.2", binary)
	}
	_, err := exec.LookPath(binary)
	if err != nil {
		t.Fatalf("GATEWAY_BIN: %v", err)
	}
	if os.Getenv(insideVariable) == "" {
		rerunWithoutNetwork(t)
		return
	}
	check(t, raiseLoopback())
	scenarios := gatewayScenarios()
	scenarios["NoPushIsReverted"] = noPushIsReverted
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, startRealGateway(t, binary))
		})
	}
}

// rerunWithoutNetwork is needed because the gateway downloads files, and one of them has no setting.
func rerunWithoutNetwork(t *testing.T) {
	inner := exec.Command(must(os.Executable())(t), os.Args[1:]...)
	inner.Env = append(os.Environ(), insideVariable+"=1")
	inner.Stdout, inner.Stderr = os.Stdout, os.Stderr
	inner.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if os.Getuid() != 0 {
		inner.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		inner.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		inner.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	check(t, inner.Run())
}

func raiseLoopback() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, found := range interfaces {
		if found.Flags&net.FlagUp != 0 {
			return errors.New("this is no fresh network namespace: " + found.Name + " is up")
		}
	}
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	return netlink.LinkSetUp(loopback)
}

// With a save of 2 s and a state every 5 s, about two pushes in five have one between their commit and their reply.
func noPushIsReverted(t *testing.T, g *restGateway) {
	const switches, each, stateInterval = 4, 50, 5
	var pushes, reverted atomic.Int32
	var pushing sync.WaitGroup
	var fleet []*managedSwitch
	for number := range switches {
		s := g.newSwitch(fmt.Sprintf("0200000001%02x", number*4))
		fleet = append(fleet, s)
		pushing.Go(func() {
			for i := range each {
				hostname := fmt.Sprint("push-", i)
				answer, release := s.pushUntilSave(named(hostname, stateInterval))
				time.Sleep(2 * time.Second)
				release()
				// The gateway takes the ping only once a resync that the push has drawn is answered.
				err := errors.Join((<-answer).succeeded(), s.send("ping", params{}).err)
				if err != nil {
					t.Error(err)
					return
				}
				pushes.Add(1)
				if s.hostname() != hostname {
					reverted.Add(1)
				}
			}
		})
	}
	pushing.Wait()
	t.Logf("%d of %d pushes were reverted", reverted.Load(), pushes.Load())
	if reverted.Load() > 0 {
		t.FailNow()
	}
	for _, s := range fleet {
		s.agreeOn(fmt.Sprint("push-", each-1), each) // a revert that the loop missed is a revision too many
	}
}
