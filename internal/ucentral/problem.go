package ucentral

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"time"
)

// ProblemCode names why the link is down. The values are stable.
type ProblemCode string

// The reasons for a link to be down.
const (
	BadServer          ProblemCode = "bad-server"
	BadFiles           ProblemCode = "bad-certificate-files"
	BadSerial          ProblemCode = "bad-serial"
	CertificateExpired ProblemCode = "certificate-expired"
	WrongClock         ProblemCode = "wrong-clock"
	Unreachable        ProblemCode = "unreachable"
	WrongCA            ProblemCode = "wrong-ca"
	WrongName          ProblemCode = "wrong-name"
	ServerExpired      ProblemCode = "server-certificate-expired"
	CertificateRefused ProblemCode = "certificate-refused"
	HandshakeFailed    ProblemCode = "handshake-failed"
	ClosedAfterConnect ProblemCode = "closed-after-connect"
	DeadLink           ProblemCode = "dead-link"
	StalledMessage     ProblemCode = "stalled-message"
	BadMessage         ProblemCode = "bad-message"
	ConnectionLost     ProblemCode = "connection-lost"
)

type problem struct {
	code ProblemCode
	text string
}

func (p *problem) Error() string { return p.text }

func problemf(code ProblemCode, format string, args ...any) *problem {
	return &problem{code, fmt.Sprintf(format, args...)}
}

// outOfDate explains why a certificate is not valid now, or returns nil if it is.
func outOfDate(whose string, certificate *x509.Certificate, expired ProblemCode) *problem {
	now := time.Now()
	switch {
	case now.Before(certificate.NotBefore):
		return problemf(WrongClock, "%s certificate is not valid until %s, and this switch's clock says %s: check the clock",
			whose, stamp(certificate.NotBefore), stamp(now))
	case now.After(certificate.NotAfter):
		return problemf(expired, "%s certificate expired on %s: renew it, unless this switch's clock (%s) is wrong",
			whose, stamp(certificate.NotAfter), stamp(now))
	}
	return nil
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// handshakeProblem explains a failure between the TCP connection and the WebSocket upgrade.
func (c Config) handshakeProblem(err error) *problem {
	if refusal, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return c.certificateProblem(refusal)
	}
	// crypto/tls gives an alert from the peer this Op, and exports no type for it.
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		return problemf(CertificateRefused, "the controller refused this switch's TLS handshake (%v): check that it trusts the issuer of %s",
			alert.Err, c.CertFile)
	}
	return problemf(HandshakeFailed, "%s answers, but no uCentral connection came of it (%s): check the port, and that the controller trusts the issuer of %s",
		c.Server, clip(err.Error(), maxEcho), c.CertFile)
}

// endProblem explains the end of an established connection.
func (s *session) endProblem(cause error, lasted time.Duration) *problem {
	if known, ok := errors.AsType[*problem](cause); ok {
		return known
	}
	// The gateway's refusal is a bare TCP close after the first frame.
	if !s.wasHeard() || lasted < time.Second {
		return problemf(ClosedAfterConnect, "the controller closed the connection right after connect: check that it knows serial %s "+
			"(or provisions new devices), has not blacklisted it, and lists the certificate's issuer", s.serial)
	}
	return problemf(ConnectionLost, "the connection ended after %s: the controller stopped, or another device connected as %s (%s)",
		lasted.Round(time.Second), s.serial, clip(fmt.Sprintf("%q", cause), maxEcho))
}
