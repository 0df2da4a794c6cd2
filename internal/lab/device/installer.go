package device

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"ucentral-agent/internal/lab/control"
)

// The lab's image is a file that holds only its version.
var (
	imageVersion = regexp.MustCompile(`^[\w.-]{1,64}$`)
	versionLine  = regexp.MustCompile(`(?m)^build_version:.*$`)
)

func (d *Device) nextImageFile() string { return filepath.Join(d.options.Root, "host/next-image") }

// installImage plays `sonic-installer install -y FILE`.
func (d *Device) installImage(args []string) error {
	if len(args) != 3 || args[0] != "install" || args[1] != "-y" {
		return control.Usagef("usage: sonic-installer install -y FILE")
	}
	text, err := os.ReadFile(args[2])
	if err != nil {
		return err
	}
	version := strings.TrimSpace(string(text))
	if !imageVersion.MatchString(version) {
		return fmt.Errorf("%s is not a SONiC image", args[2])
	}
	if err := os.MkdirAll(filepath.Dir(d.nextImageFile()), 0o755); err != nil {
		return err
	}
	return os.WriteFile(d.nextImageFile(), []byte(version), 0o644)
}

// rebootSoon plays `reboot`, which returns before the switch goes down.
func (d *Device) rebootSoon(ctx context.Context) {
	go func() {
		if err := d.inject(context.WithoutCancel(ctx), "reboot", nil); err != nil {
			d.options.Log.Error("the reboot failed", "error", err)
		}
	}()
}

// bootNextImage has the switch name the image that was installed last. Its programs stay the same.
func (d *Device) bootNextImage() error {
	version, err := os.ReadFile(d.nextImageFile())
	if os.IsNotExist(err) {
		return nil
	}
	if err != nil {
		return err
	}
	path := filepath.Join(d.options.Root, "etc/sonic/sonic_version.yml")
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, versionLine.ReplaceAll(text, fmt.Appendf(nil, "build_version: '%s'", version)), 0o644)
}
