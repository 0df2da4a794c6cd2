package doctor

import (
	"context"
	"net"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/ucentral"
)

const setClock = "sudo config ntp add SERVER"

func (v *visit) checkClock(context.Context) Check {
	now := time.Now().UTC().Format("2006-01-02 15:04:05 MST")
	if v.settings != nil && v.settings.Link(v.host).Inspect().ProblemCode == ucentral.WrongClock {
		return failed("the clock says "+now+", which is before this switch's certificate was issued", setClock)
	}
	// With no mode set, adjtimex only reads.
	if state, err := unix.Adjtimex(&unix.Timex{}); err != nil || state == unix.TIME_ERROR {
		return warning("the clock says "+now+", and nothing keeps it right", setClock)
	}
	return ok("%s, synchronised", now)
}

func (v *visit) checkCertificate(context.Context) Check {
	link := v.settings.Link(v.host).Inspect()
	if link.Problem != "" {
		return linkFailure(link)
	}
	if err := v.settings.CheckSerial(link.Serial, v.config[configdb.Metadata]["mac"]); err != nil {
		return failed(err.Error(), "")
	}
	if err := ucentral.CheckExpiry(link.CertificateExpiry); err != nil {
		return warning(err.Error(), "")
	}
	return ok("serial %s, valid until %s", link.Serial, link.CertificateExpiry.UTC().Format("2006-01-02"))
}

// linkFailure adds a fix only where the link's own message names none.
func linkFailure(link ucentral.Link) Check {
	return failed(link.Problem, map[ucentral.ProblemCode]string{
		ucentral.BadFiles:   "put cert.pem, key.pem and cas.pem in /etc/ucentral, and run doctor with sudo",
		ucentral.BadSerial:  "issue a certificate whose common name is the base MAC without colons",
		ucentral.BadMessage: "see sudo ucentral-agent debug messages",
	}[link.ProblemCode])
}

func (v *visit) checkVRF(context.Context) Check {
	device := v.settings.VRF.Device()
	managed := v.config.HasManagementVRF()
	_, absent := net.InterfaceByName(device)
	switch {
	case device != "" && absent != nil:
		return failed("the settings name VRF "+device+", which this switch does not have", "sudo ucentral-agent config set vrf ''")
	case device != "":
		return ok("the controller and DNS are reached in VRF %s", device)
	case managed && v.settings.VRF == "":
		return failed("the management VRF is configured, but Linux has no device "+sonic.ManagementVRF, "see systemctl status interfaces-config")
	case managed:
		return warning("the management port is in its VRF, and the settings keep the agent out of it", "sudo ucentral-agent config set vrf ''")
	}
	return ok("the controller and DNS are reached in the default VRF")
}

func (v *visit) checkController(ctx context.Context) Check {
	var daemon ucentral.Link
	if v.status != nil {
		if v.status.Controller == nil || v.status.Controller.Server != v.settings.Server {
			return failed("the daemon has not read the server from the settings", "sudo systemctl restart ucentral")
		}
		daemon = *v.status.Controller
	}
	if daemon.Connected {
		return ok("connected to %s as %s", daemon.Server, daemon.Serial)
	}
	config := v.settings.Link(v.host)
	if config.Inspect().Problem != "" {
		return skipped("needs a certificate")
	}
	beyondProbe := []ucentral.ProblemCode{ucentral.ClosedAfterConnect, ucentral.BadMessage, ucentral.StalledMessage}
	switch probe := config.Probe(ctx); {
	case probe.Problem != "":
		return linkFailure(probe)
	case slices.Contains(beyondProbe, daemon.ProblemCode):
		return linkFailure(daemon)
	}
	return ok("%s accepts this switch's certificate; the daemon is not connected now", v.settings.Server)
}
