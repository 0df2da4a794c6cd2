package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/ucentral"
)

const (
	installLimit = time.Hour
	// maxImage is several times the size of any SONiC image.
	maxImage = 8 << 30
	// spareDisk is left free beside the image, for the agent's own state.
	spareDisk = 64 << 20
)

func (s Switch) upgrade(ctx context.Context, call *ucentral.Call) error {
	// The gateway sends signature, and PROTOCOL.md calls it FWsignature.
	var params struct{ URI, Signature, FWSignature string }
	if err := errors.Join(s.permit("upgrade"), call.Params(&params), s.need("sonic-installer", "reboot")); err != nil {
		return err
	}
	// sonic-installer takes anything else for a local file, or for an option.
	image, err := url.Parse(params.URI)
	if err != nil || (image.Scheme != "http" && image.Scheme != "https") || image.Hostname() == "" {
		return errors.New("uri must be an http or https address")
	}
	digest, err := parseDigest(cmp.Or(params.Signature, params.FWSignature))
	if err != nil {
		return err
	}
	if digest == nil && image.Scheme == "http" {
		return errors.New("anyone on the way can replace an image from plain http: give its SHA-256 digest as the signature, or use https")
	}
	call.Reply(ucentral.Applied, "installing the image; the switch reboots if that succeeds")
	progress := func(operation string, percentage int) {
		call.Link.Event("firmware_upgrade_status", map[string]any{"operation": operation, "percentage": percentage})
	}
	progress("install", 0)
	if err := s.install(ctx, call.Link, image.String(), digest); err != nil {
		progress("failed", 0)
		return err
	}
	progress("install", 100)
	return s.restart(ctx, call, "rebooting into a new image", func() error { return nil })
}

// parseDigest returns nil for no signature. The switch holds no vendor's key, so a digest is the only kind that it can check.
func parseDigest(signature string) ([]byte, error) {
	text := strings.TrimSpace(signature)
	if text == "" {
		return nil, nil
	}
	digest, err := hex.DecodeString(strings.TrimPrefix(strings.ToLower(text), "sha256:"))
	if err != nil {
		digest, err = base64.StdEncoding.DecodeString(text)
	}
	if err != nil || len(digest) != sha256.Size {
		return nil, errors.New("the signature cannot be checked: give the image's SHA-256 digest, as sha256sum prints it")
	}
	return digest, nil
}

// install hands sonic-installer the address, or with a digest the very file that was checked.
func (s Switch) install(ctx context.Context, link *ucentral.Client, source string, digest []byte) error {
	if digest != nil {
		file := filepath.Join(s.ImageDir, "image.bin")
		defer os.Remove(file)
		if err := download(ctx, link, source, file, digest); err != nil {
			return fmt.Errorf("nothing was installed: %w", err)
		}
		source = file
	}
	return s.runLogged(ctx, sonic.Job{Program: "sonic-installer", Args: []string{"install", "-y", source}, VRF: s.VRF.Device(), Limit: installLimit})
}

func download(ctx context.Context, link *ucentral.Client, address, path string, digest []byte) error {
	ctx, cancel := context.WithTimeout(ctx, installLimit)
	defer cancel()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o700) // an image is a program
	if err != nil {
		return err
	}
	defer file.Close()
	var disk syscall.Statfs_t
	if err := syscall.Statfs(path, &disk); err != nil {
		return err
	}
	room := min(int64(disk.Bavail)*disk.Bsize-spareDisk, maxImage)
	body, err := link.Download(ctx, address)
	if err != nil {
		return err
	}
	defer body.Close()
	sum := sha256.New()
	size, err := io.Copy(io.MultiWriter(file, sum), io.LimitReader(body, room+1))
	switch {
	case err != nil:
		return fmt.Errorf("downloading the image: %w", err)
	case size > room:
		return fmt.Errorf("the image is larger than the %d MiB that there is room for", max(room, 0)>>20)
	case !bytes.Equal(sum.Sum(nil), digest):
		return fmt.Errorf("the image's SHA-256 digest is %x, and the signature says %x", sum.Sum(nil), digest)
	}
	return file.Close()
}
