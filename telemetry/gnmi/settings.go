// Package gnmi serves telemetry snapshots over gNMI: read-only, and only over TLS.
package gnmi

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
)

// Settings is the `gnmi` section of agent.yaml. Its zero value leaves the server off.
type Settings struct {
	// Listen is the TCP address, such as ":9339".
	Listen string `yaml:"listen,omitempty"`
	// Cert and Key are the server's PEM files.
	Cert string `yaml:"cert,omitempty"`
	Key  string `yaml:"key,omitempty"`
	// ClientCA is a PEM file of the authorities whose clients may connect.
	ClientCA string `yaml:"client-ca,omitempty"`
	// AllowAnonymous lets in clients without a certificate, in place of ClientCA.
	AllowAnonymous bool `yaml:"allow-anonymous,omitempty"`
}

// Enabled reports whether the settings ask for a server.
func (s Settings) Enabled() bool { return s.Listen != "" }

// Validate lists every problem in the settings. It reads no file.
func (s Settings) Validate() error {
	if !s.Enabled() {
		return nil
	}
	var problems []error
	_, port, _ := net.SplitHostPort(s.Listen)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		problems = append(problems, fmt.Errorf(`gnmi.listen: found %q, want an address and port, such as ":9339"`, s.Listen))
	}
	if s.Cert == "" {
		problems = append(problems, errors.New("gnmi.cert: found nothing, want the path of the server's PEM certificate"))
	}
	if s.Key == "" {
		problems = append(problems, errors.New("gnmi.key: found nothing, want the path of the server's PEM key"))
	}
	switch {
	case s.ClientCA == "" && !s.AllowAnonymous:
		problems = append(problems, errors.New("gnmi.client-ca: found nothing, want the path of the clients' PEM authority, or allow-anonymous: true"))
	case s.ClientCA != "" && s.AllowAnonymous:
		problems = append(problems, errors.New("gnmi.allow-anonymous: found beside client-ca, want only one of them"))
	}
	return errors.Join(problems...)
}

// loadTLS reads the certificate files, which lie under root.
func (s Settings) loadTLS(root string) (*tls.Config, error) {
	certificate, err := tls.LoadX509KeyPair(filepath.Join(root, s.Cert), filepath.Join(root, s.Key))
	if err != nil {
		return nil, fmt.Errorf("gnmi.cert and gnmi.key: %w", err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12, SessionTicketsDisabled: true}
	if s.AllowAnonymous {
		return config, nil
	}
	authorities, err := os.ReadFile(filepath.Join(root, s.ClientCA))
	if err != nil {
		return nil, fmt.Errorf("gnmi.client-ca: %w", err)
	}
	config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	if !config.ClientCAs.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("gnmi.client-ca: %s holds no PEM certificate", s.ClientCA)
	}
	return config, nil
}
