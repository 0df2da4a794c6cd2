package ucentral

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/gorilla/websocket"
)

const defaultPort = "15002"

// ParseServer turns host[:port] into host:port. An IPv6 address needs brackets only before a port.
func ParseServer(server string) (string, error) {
	if ip, err := netip.ParseAddr(server); err == nil {
		return net.JoinHostPort(ip.String(), defaultPort), nil
	}
	if parsed, err := url.Parse("wss://" + server); err == nil && parsed.Host == server && parsed.Hostname() != "" {
		port := parsed.Port()
		if port == "" {
			port = defaultPort
		}
		if number, err := strconv.ParseUint(port, 10, 16); err == nil && number > 0 {
			return net.JoinHostPort(parsed.Hostname(), port), nil
		}
	}
	return "", fmt.Errorf("server %q is not a host or host:port, such as 192.0.2.1 or controller.example:15002", server)
}

// credentials reads the certificate files, and notes in Link what they say.
func (c *Client) credentials() (serial string, config *tls.Config, why *problem) {
	pair, err := tls.LoadX509KeyPair(c.config.CertFile, c.config.KeyFile)
	if err != nil {
		return "", nil, problemf(BadFiles, "cannot use this switch's certificate %s with key %s: %v", c.config.CertFile, c.config.KeyFile, err)
	}
	name := pair.Leaf.Subject.CommonName
	serial = strings.ToLower(strings.TrimSpace(name))
	if _, err := hex.DecodeString(serial); err != nil || len(serial) != 12 {
		serial = ""
	}
	c.mu.Lock()
	c.link.Serial, c.link.CertificateExpiry = serial, pair.Leaf.NotAfter
	c.mu.Unlock()
	if serial == "" {
		return "", nil, problemf(BadSerial, "the common name of %s is %q, but must be the serial: 12 hexadecimal digits, normally the base MAC",
			c.config.CertFile, name)
	}
	if dated := outOfDate("this switch's", pair.Leaf, CertificateExpired); dated != nil {
		return "", nil, dated
	}

	bundle, err := os.ReadFile(c.config.CAFile)
	if err != nil {
		return "", nil, problemf(BadFiles, "cannot read the CA bundle: %v", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(bundle) {
		return "", nil, problemf(BadFiles, "the CA bundle %s holds no PEM certificate", c.config.CAFile)
	}
	return serial, &tls.Config{
		RootCAs: roots, ServerName: c.config.ServerName, MinVersion: tls.VersionTLS12,
		// Offer the certificate whichever issuers the controller lists, and let it judge.
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil },
	}, nil
}

// dial opens a WebSocket, which is closed when ctx ends.
func (c *Client) dial(ctx context.Context, address string, config *tls.Config) (*websocket.Conn, *problem) {
	dialing, cancel := context.WithTimeout(ctx, c.config.StallAfter)
	defer cancel()
	conn, err := c.config.Dial(dialing, "tcp", address)
	if err != nil {
		return nil, problemf(Unreachable, "cannot reach the controller at %s: %v", address, err)
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	dialer := websocket.Dialer{
		NetDialContext:  func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		TLSClientConfig: config,
		Subprotocols:    []string{"ucentral-broker"},
		WriteBufferSize: maxSentFrame, // a smaller buffer would fragment messages
	}
	target := url.URL{Scheme: "wss", Host: address, Path: "/"}
	socket, response, err := dialer.DialContext(dialing, target.String(), nil)
	if response != nil {
		_ = response.Body.Close()
		if err != nil {
			err = fmt.Errorf("HTTP status %d", response.StatusCode)
		}
	}
	if err != nil {
		return nil, c.handshakeProblem(err)
	}
	return socket, nil
}
