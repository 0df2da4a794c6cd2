package ucentral

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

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

// serverHost is "" for a server that cannot be read, which dial reports.
func (c Config) serverHost() string {
	address, _ := ParseServer(c.Server)
	host, _, _ := net.SplitHostPort(address)
	return host
}

// identity is what the certificate files say.
type identity struct {
	serial string
	expiry time.Time
	tls    *tls.Config
	// digest changes with anything that a connection is made from.
	digest [sha256.Size]byte
}

// identify reads the certificate files. With a problem it still returns what it found.
func (c Config) identify() (id identity, why *problem) {
	pair, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	if err != nil {
		return id, problemf(BadFiles, "cannot use this switch's certificate %s with key %s: %v", c.CertFile, c.KeyFile, err)
	}
	id.expiry = pair.Leaf.NotAfter
	name := pair.Leaf.Subject.CommonName
	id.serial = strings.ToLower(strings.TrimSpace(name))
	if !IsSerial(id.serial) {
		id.serial = ""
		return id, problemf(BadSerial, "the common name of %s is %q, but must be the serial: 12 hexadecimal digits, normally the base MAC",
			c.CertFile, name)
	}
	if dated := outOfDate("this switch's", pair.Leaf, CertificateExpired); dated != nil {
		return id, dated
	}

	bundle, err := os.ReadFile(c.CAFile)
	if err != nil {
		return id, problemf(BadFiles, "cannot read the CA bundle: %v", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(bundle) {
		return id, problemf(BadFiles, "the CA bundle %s holds no PEM certificate", c.CAFile)
	}
	id.digest = sha256.Sum256(slices.Concat([]byte(c.Server+" "+c.ServerName), bundle, bytes.Join(pair.Certificate, nil)))
	id.tls = verifying(roots, cmp.Or(c.ServerName, c.serverHost()), c.ServerName)
	// Offer the certificate whichever issuers the controller lists, and let it judge.
	id.tls.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	return id, nil
}

// IsSerial reports whether text is 12 hexadecimal digits, the only serials that the gateway's REST API can address.
func IsSerial(text string) bool {
	_, err := hex.DecodeString(text)
	return err == nil && len(text) == 12
}

// Inspect says what the certificate files hold, and what is wrong with them. It uses no network.
func (c Config) Inspect() Link { return c.linkOf(c.identify()) }

// Probe opens a WebSocket to the controller, pings and closes it. It sends no connect, so it evicts no session.
// The link that it returns has no Problem if that worked.
func (c Config) Probe(ctx context.Context) Link {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	id, why := c.identify()
	if why != nil {
		return c.linkOf(id, why)
	}
	c = c.withDefaults()
	socket, why := c.dial(ctx, id.tls)
	if why == nil && !answersPing(socket, c.StallAfter) {
		why = problemf(ClosedAfterConnect, "the controller opened the connection but answered no ping: "+
			"check that it lists the certificate's issuer, and has not blacklisted serial %s", id.serial)
	}
	return c.linkOf(id, why)
}

// answersPing makes the gateway judge the issuer and the blacklist, which it does only at the first frame (src/AP_WS_Connection.cpp).
func answersPing(socket *websocket.Conn, patience time.Duration) bool {
	pong, deadline := errors.New("pong"), time.Now().Add(patience)
	socket.SetPongHandler(func(string) error { return pong })
	if errors.Join(socket.SetReadDeadline(deadline), socket.WriteControl(websocket.PingMessage, nil, deadline)) != nil {
		return false
	}
	_, _, err := socket.NextReader()
	return err == nil || errors.Is(err, pong)
}

func (c Config) linkOf(id identity, why *problem) Link {
	link := Link{Server: c.Server, Serial: id.serial, CertificateExpiry: id.expiry}
	if why != nil {
		link.Problem, link.ProblemCode = why.text, why.code
	}
	return link
}

// dial opens a WebSocket, which is closed when ctx ends.
func (c Config) dial(ctx context.Context, config *tls.Config) (*websocket.Conn, *problem) {
	address, err := ParseServer(c.Server)
	if err != nil {
		return nil, problemf(BadServer, "%v", err)
	}
	dialing, cancel := context.WithTimeout(ctx, c.StallAfter)
	defer cancel()
	conn, err := c.Dial(dialing, "tcp", address)
	if err != nil {
		return nil, problemf(Unreachable, "cannot reach the controller at %s (%v): check the address, DNS, routes and firewall", address, err)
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
