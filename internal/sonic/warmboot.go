package sonic

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// warmKernel follows getBootType in SONiC's docker_image_ctl.j2.
var warmKernel = regexp.MustCompile(`SONIC_BOOT_TYPE=(warm|fast|express)|fast-reboot`)

// rebootScripts take a switch down and finish its boot. The kernel cuts their names to 15 bytes.
var rebootScripts = []string{"warm-reboot", "fast-reboot", "fastfast-reboot", "express-reboot", "finalize-warmbo"}

// finalizedWithin is well past the five minutes for which finalize-warmboot.sh waits.
const finalizedWithin = 15 * time.Minute

// WarmRebooting reports whether the switch is going down for a warm reboot, or coming up from one.
func (h Host) WarmRebooting() bool {
	commandLine, _ := os.ReadFile(h.Path("proc/cmdline"))
	uptime, _ := os.ReadFile(h.Path("proc/uptime"))
	whole, _, _ := strings.Cut(string(uptime), ".")
	seconds, _ := strconv.ParseInt(whole, 10, 32)
	if warmKernel.Match(commandLine) && time.Duration(seconds)*time.Second < finalizedWithin { // the line stays until the next boot
		return true
	}
	processes, _ := os.ReadDir(h.Path("proc"))
	return slices.ContainsFunc(processes, func(process os.DirEntry) bool {
		name, _ := os.ReadFile(filepath.Join(h.Path("proc"), process.Name(), "comm"))
		return slices.Contains(rebootScripts, strings.TrimSpace(string(name)))
	})
}

// ErrDockerStopped reports a program that was not run because it would have started Docker.
var ErrDockerStopped = errors.New("docker.service is stopped, as it is late in a warm or fast reboot")

// dockerStopped reports whether only Docker's socket is left. A reboot stops the service to keep
// its storage whole, and any client of that socket would start it again.
func (h Host) dockerStopped(ctx context.Context) bool {
	_, socket := os.Stat(h.Path("run/docker.sock"))
	_, daemon := os.Stat(h.Path("run/docker.pid"))
	if socket != nil || daemon == nil {
		return false
	}
	const notActive = 3
	_, err := h.Systemctl(ctx, "is-active", "docker.service")
	exit, ran := errors.AsType[*exec.ExitError](err)
	return ran && exit.ExitCode() == notActive
}
