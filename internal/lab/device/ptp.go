package device

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"ucentral-agent/internal/lab/control"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/process"
)

// What packaging/systemd/ucentral-ptp4l.service says.
const (
	ptpUnit    = "ucentral-ptp4l"
	ptpProgram = "usr/sbin/ptp4l"
	ptpFile    = "run/ucentral/ptp/ptp4l.conf"
	ptpSocket  = "run/ucentral/ptp/ptp4l.sock"
)

// HarmlessPTP4L returns the start of a command line for this machine's ptp4l, which then cannot touch
// the clock that all namespaces share: it lacks the capability, and an option overrides any file.
func HarmlessPTP4L() ([]string, error) {
	ptp4l, err := systemProgram("ptp4l")
	setpriv, privErr := systemProgram("setpriv")
	return []string{setpriv, "--bounding-set", "-sys_time", "--inh-caps", "-sys_time", ptp4l, "--free_running=1"}, errors.Join(err, privErr)
}

func systemProgram(name string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	return exec.LookPath("/usr/sbin/" + name)
}

// installPTP gives the switch ptp4l and pmc if this machine has linuxptp. It never gets phc2sys.
func installPTP(root string) error {
	ptp4l, err := HarmlessPTP4L()
	pmc, pmcErr := systemProgram("pmc")
	if installed := err == nil && pmcErr == nil; !installed {
		return nil
	}
	// pmc names its own socket after its pid, which is unique in the lab.
	return errors.Join(image.WriteProgram(root, ptpProgram, ptp4l...), image.WriteProgram(root, "usr/bin/pmc", pmc, "-u", "-s", filepath.Join(root, ptpSocket)))
}

func newPTPUnit(root string) supervisor {
	return supervisor{
		log: process.LogFile(root, "ptp4l"), program: filepath.Join(root, ptpProgram),
		args: []string{"-f", filepath.Join(root, ptpFile), "--uds_address=" + filepath.Join(root, ptpSocket), "-m", "-q"},
	}
}

// controlPTP is systemctl for the unit of ptp4l.
func controlPTP(unit *supervisor, verb string, flags []string) (string, error) {
	switch verb {
	case "start":
		if _, err := os.Stat(unit.program); err != nil {
			return "", fmt.Errorf("unit %s.service cannot start: %w", ptpUnit, err)
		}
		return "", unit.start()
	case "stop":
		unit.stop((*process.Process).Stop)
		return "", nil
	case "try-restart":
		if unit.stop((*process.Process).Stop) {
			return "", unit.start()
		}
		return "", nil
	case "is-active":
		if unit.state() != "running" {
			return "inactive\n", errors.New(ptpUnit + ".service is not active")
		}
		return "active\n", nil
	case "show":
		if slices.Contains(flags, "--value") {
			return fmt.Sprintln(unit.pid()), nil
		}
		return fmt.Sprintf("MainPID=%d\n", unit.pid()), nil
	}
	return "", control.Usagef("the lab's systemctl has: start|stop|try-restart|is-active|show %s", ptpUnit)
}

func (d *Device) killPTP(context.Context, []string) error {
	if d.ptp.kill() != nil {
		return errors.New("the switch runs no ptp4l")
	}
	return nil
}
