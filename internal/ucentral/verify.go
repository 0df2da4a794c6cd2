package ucentral

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// verifying returns a configuration that checks a server's chain, dates and name as crypto/tls does, with one addition.
// A certificate with no DNS name may have commonName in its subject, as OpenSSL allows for the other uCentral clients.
// With "" it may not.
func verifying(roots *x509.CertPool, name, commonName string) *tls.Config {
	return &tls.Config{
		ServerName: name, MinVersion: tls.VersionTLS12,
		InsecureSkipVerify: true, // VerifyConnection takes its place
		VerifyConnection: func(state tls.ConnectionState) error {
			if err := verify(state.PeerCertificates, roots, name, commonName); err != nil {
				return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
			}
			return nil
		},
	}
}

// verify may count on a certificate, since crypto/tls ends a handshake without one.
func verify(sent []*x509.Certificate, roots *x509.CertPool, name, commonName string) error {
	leaf, intermediates := sent[0], x509.NewCertPool()
	for _, certificate := range sent[1:] {
		intermediates.AddCert(certificate)
	}
	chains, err := leaf.Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates})
	if err != nil {
		return err
	}
	err = leaf.VerifyHostname(name)
	if err == nil || len(leaf.DNSNames) > 0 {
		return err
	}
	// crypto/x509 holds only subjectAltNames to a CA's constraints.
	if !slices.ContainsFunc(chains, isUnconstrained) {
		return fmt.Errorf("%w: %w", errConstrained, err)
	}
	subject := strings.TrimSpace(leaf.Subject.CommonName)
	if commonName != "" && strings.EqualFold(subject, commonName) {
		return nil
	}
	return err
}

var errConstrained = errors.New("its CA limits the names that it may sign")

func isUnconstrained(chain []*x509.Certificate) bool {
	return !slices.ContainsFunc(chain, func(c *x509.Certificate) bool {
		return len(c.PermittedDNSDomains)+len(c.ExcludedDNSDomains)+len(c.PermittedIPRanges)+len(c.ExcludedIPRanges) > 0
	})
}

// certificateProblem explains why the controller's certificate was not accepted, with a cure that can work.
func (c Config) certificateProblem(refusal *tls.CertificateVerificationError) *problem {
	if wrong, ok := errors.AsType[x509.HostnameError](refusal); ok {
		return nameProblem(wrong, errors.Is(refusal, errConstrained))
	}
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](refusal)
	if isInvalid && invalid.Reason == x509.Expired {
		if dated := outOfDate("the controller's", invalid.Cert, ServerExpired); dated != nil {
			return dated
		}
	}
	if isInvalid && invalid.Reason == x509.IncompatibleUsage {
		return problemf(WrongCA, "the controller's certificate, or its CA's, is not for a server: issue it again with the extended key usage serverAuth")
	}
	leaf := refusal.UnverifiedCertificates[0]
	if slices.Contains([]x509.SignatureAlgorithm{x509.MD5WithRSA, x509.SHA1WithRSA, x509.ECDSAWithSHA1}, leaf.SignatureAlgorithm) {
		return problemf(WrongCA, "the controller's certificate is signed with %s, which can be forged: issue it again with SHA-256", leaf.SignatureAlgorithm)
	}
	return problemf(WrongCA, "the controller's certificate is not from a CA in %s: install the certificate of its issuer, %s, there (%v)",
		c.CAFile, quoted(leaf.Issuer.String()), refusal.Err)
}

func nameProblem(wrong x509.HostnameError, constrained bool) *problem {
	certificate := wrong.Certificate
	names := slices.Clone(certificate.DNSNames)
	for _, ip := range certificate.IPAddresses {
		names = append(names, ip.String())
	}
	if len(names) > 0 {
		return problemf(WrongName, "the controller's certificate is for %s, not %q: correct the server, or set server-name to one of those",
			quoted(names), wrong.Host)
	}
	cure := "set server-name to that common name, or issue it again with one"
	switch {
	case constrained:
		cure = errConstrained.Error() + ", so issue it again with one"
	case strings.TrimSpace(certificate.Subject.CommonName) == "":
		cure = "issue it again with one"
	}
	return problemf(WrongName, "the controller's certificate has no subjectAltName for %q, and its subject is %s: %s",
		wrong.Host, quoted(certificate.Subject.String()), cure)
}

func quoted(fromPeer any) string { return clip(fmt.Sprintf("%q", fromPeer), maxEcho) }
