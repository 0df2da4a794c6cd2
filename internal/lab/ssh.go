package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"ucentral-agent/internal/lab/process"
)

const (
	sshd    = "/usr/sbin/sshd"
	sshUser = "admin"
	// home is root's and sshUser's. It is in the lab's own /run, so the host's keys and settings are never used.
	home    = "/run/operator"
	hostKey = home + "/host_key"
	userKey = home + "/.ssh/id_ed25519"
)

// prepareSSH makes the keys, and tells the operator's ssh where each switch is.
func (l *Lab) prepareSSH() error {
	if err := errors.Join(os.MkdirAll(home+"/.ssh", 0o700), os.Mkdir("/run/sshd", 0o755)); err != nil {
		return err
	}
	for _, key := range []string{hostKey, userKey} {
		if output, err := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).CombinedOutput(); err != nil {
			return fmt.Errorf("ssh-keygen: %w: %s", err, output)
		}
	}
	public, err := os.ReadFile(hostKey + ".pub")
	if err != nil {
		return err
	}
	var config string
	for i, s := range l.Fabric.Switches {
		config += fmt.Sprintf("Host %s\n  HostName %s\n", s.Name, switchAddress(i).Addr())
	}
	return errors.Join(os.WriteFile(home+"/.ssh/config", []byte(config), 0o600), os.WriteFile(home+"/.ssh/known_hosts", append([]byte("* "), public...), 0o600))
}

// startSSHD runs a real sshd for the switch at root, in the caller's network.
func startSSHD(root string) (*process.Process, error) {
	path := filepath.Join(root, "usr/local/bin") + ":" + filepath.Join(root, "usr/bin") + ":/usr/bin:/bin"
	var args []string
	for _, option := range []string{
		"HostKey " + hostKey, "AuthorizedKeysFile " + userKey + ".pub", "StrictModes no", "PasswordAuthentication no", "PidFile none",
		"KexAlgorithms curve25519-sha256", // the default costs several times the CPU
		fmt.Sprintf("SetEnv %q", "PATH="+path),
	} {
		args = append(args, "-o", option)
	}
	return process.Start(process.LogFile(root, "sshd"), sshd, append(args, "-D", "-e", "-f", os.DevNull)...)
}
