package remote

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path"
	"strconv"
	"strings"

	"ucentral-agent/internal/atomicfile"
	"ucentral-agent/internal/ucentral"
)

const maxArchive = 1 << 20

// updateCertificates installs new files only once the controller has accepted a connection made with them:
// a switch that locks itself out needs a visit.
func (s Switch) updateCertificates(ctx context.Context, call *ucentral.Call) error {
	// PROTOCOL.md names the first, and the gateway's REST API passes the second on.
	var params struct{ Certificates, EncodedCertificate string }
	if err := call.Params(&params); err != nil {
		return err
	}
	files, err := unpackCertificates(cmp.Or(params.Certificates, params.EncodedCertificate))
	if err != nil {
		return err
	}
	trial, offered := call.Link.Config(), map[string]string{}
	for name, file := range map[string]*string{"cert.pem": &trial.CertFile, "key.pem": &trial.KeyFile, "cas.pem": &trial.CAFile} {
		if files[name] == nil {
			continue
		}
		staged, mode := *file+".offered", os.FileMode(0o644)
		if name == "key.pem" {
			mode = 0o600
		}
		defer os.Remove(staged)
		if err := atomicfile.Write(staged, files[name], mode); err != nil {
			return err
		}
		offered[*file], *file = staged, staged
	}
	if serial, current := trial.Inspect().Serial, call.Link.Link().Serial; serial != "" && serial != current {
		return fmt.Errorf("nothing was replaced: the new certificate is for %s, and this switch is %s", serial, current)
	}
	link := trial.Probe(ctx)
	if link.Problem != "" {
		return errors.New("nothing was replaced: " + link.Problem)
	}
	for file, staged := range offered {
		if err := atomicfile.Rename(staged, file); err != nil {
			return err
		}
	}
	call.Conclude("certificates replaced, valid until " + link.CertificateExpiry.UTC().Format("2006-01-02") + "; connecting anew")
	return nil
}

// unpackCertificates returns the files of a base64 tar archive that the agent uses, in whichever directory they are.
func unpackCertificates(encoded string) (map[string][]byte, error) {
	archive, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, fmt.Errorf("the certificates are not base64: %w", err)
	}
	var stream io.Reader = bytes.NewReader(archive)
	if inflated, err := gzip.NewReader(bytes.NewReader(archive)); err == nil {
		stream = inflated
	}
	files := map[string][]byte{}
	for entries := tar.NewReader(io.LimitReader(stream, maxArchive)); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			if name := path.Base(entry.Name); entry.Typeflag == tar.TypeReg && (name == "cert.pem" || name == "key.pem" || name == "cas.pem") {
				files[name], err = io.ReadAll(io.LimitReader(entries, maxArchive))
			}
		}
		if err != nil {
			return nil, fmt.Errorf("the certificates are not a tar archive of at most %d MiB: %w", maxArchive>>20, err)
		}
	}
	if len(files) == 0 {
		return nil, errors.New("the archive has none of cert.pem, key.pem and cas.pem")
	}
	return files, nil
}

// transfer moves the switch to another controller, if that one accepts a connection.
func (s Switch) transfer(ctx context.Context, call *ucentral.Call) error {
	var params struct {
		Server string
		Port   uint16
	}
	if err := call.Params(&params); err != nil {
		return err
	}
	trial := call.Link.Config()
	trial.Server = params.Server
	if params.Port != 0 {
		trial.Server = net.JoinHostPort(strings.Trim(params.Server, "[]"), strconv.Itoa(int(params.Port)))
	}
	link := trial.Probe(ctx)
	if link.ProblemCode == ucentral.WrongName && trial.ServerName != "" { // that was the old controller's name
		trial.ServerName = ""
		link = trial.Probe(ctx)
	}
	if link.Problem != "" {
		return errors.New("the switch stays with this controller: " + link.Problem)
	}
	if err := s.Daemon.SaveServer(trial.Server, trial.ServerName); err != nil {
		return err
	}
	call.Link.Redirect(trial.Server, trial.ServerName)
	call.Conclude("moving to " + trial.Server)
	return nil
}
