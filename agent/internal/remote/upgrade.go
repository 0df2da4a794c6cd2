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
	if err := errors.Join(s.permit("upgrade"), call.Params(&params)); err != nil {
		return err
	}
	image, err := s.checkImage(params.URI, cmp.Or(params.Signature, params.FWSignature))
	if err != nil {
		return err
	}
	call.Reply(ucentral.Applied, installing)
	progress := func(operation string, percentage int) {
		call.Link.Event("firmware_upgrade_status", map[string]any{"operation": operation, "percentage": percentage})
	}
	progress("install", 0)
	if err := s.install(ctx, image); err != nil {
		progress("failed", 0)
		return err
	}
	progress("install", 100)
	return s.restartFor(ctx, call, "rebooting into a new image", func() error { return nil })
}

const installing = "installing the image; the switch reboots if that succeeds"

// image is where to get one, and its digest if that is known.
type image struct {
	address string
	digest  []byte
}

func (m *Machine) checkImage(uri, signature string) (image, error) {
	if err := m.need("sonic-installer", "reboot"); err != nil {
		return image{}, err
	}
	// sonic-installer takes anything else for a local file, or for an option.
	address, err := url.Parse(uri)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Hostname() == "" {
		return image{}, errors.New("uri must be an http or https address")
	}
	digest, err := parseDigest(signature)
	if err == nil && digest == nil && address.Scheme == "http" {
		err = errors.New("anyone on the way can replace an image from plain http: give its SHA-256 digest as the signature, or use https")
	}
	return image{address.String(), digest}, err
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
func (m *Machine) install(ctx context.Context, wanted image) error {
	source := wanted.address
	if wanted.digest != nil {
		file := filepath.Join(m.ImageDir, "image.bin")
		defer os.Remove(file)
		if err := download(ctx, m.Files, source, file, wanted.digest); err != nil {
			return fmt.Errorf("nothing was installed: %w", err)
		}
		source = file
	}
	return m.runLogged(ctx, sonic.Job{Program: "sonic-installer", Args: []string{"install", "-y", source}, VRF: m.VRF.Device(), Limit: installLimit})
}

func download(ctx context.Context, files ucentral.Config, address, path string, digest []byte) error {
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
	body, err := files.Download(ctx, address)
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
