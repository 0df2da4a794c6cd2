package controller

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"
)

const year = 365 * 24 * time.Hour

// CA is a certificate authority that lives in memory.
type CA struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// Identity says whom a certificate names, and for how long.
type Identity struct {
	Name      string    // common name; a device's serial
	Hosts     []string  // a server's DNS names and IP addresses
	NotBefore time.Time // default: an hour ago
	NotAfter  time.Time // default: in a year
	RSA       bool      // in place of P-256; the real gateway reads no other key for itself
}

// NewCA makes an authority with a fresh key.
func NewCA() (*CA, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "ucentral-lab CA " + rand.Text()[:8]},
		NotBefore: time.Now().Add(-10 * year), NotAfter: time.Now().Add(10 * year),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	return &CA{certificate, key}, err
}

// PEM returns the authority's certificate.
func (ca *CA) PEM() []byte { return encodePEM("CERTIFICATE", ca.certificate.Raw) }

// Pool returns a pool that trusts only this authority.
func (ca *CA) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(ca.certificate)
	return pool
}

func (id Identity) newKey() (crypto.Signer, error) {
	if id.RSA {
		return rsa.GenerateKey(rand.Reader, 2048)
	}
	return ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
}

// Issue makes a certificate that serves either end of a connection.
func (ca *CA) Issue(id Identity) (tls.Certificate, error) {
	key, err := id.newKey()
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: id.Name},
		NotBefore:   cmp.Or(id.NotBefore, time.Now().Add(-time.Hour)),
		NotAfter:    cmp.Or(id.NotAfter, time.Now().Add(year)),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range id.Hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.certificate, key.Public(), ca.key)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("certificate for %q: %w", id.Name, err)
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, nil
}

// WriteFiles issues a certificate and writes cert.pem, key.pem and cas.pem into dir, which it makes if need be.
func (ca *CA) WriteFiles(dir string, id Identity) error {
	issued, err := ca.Issue(id)
	if err != nil {
		return err
	}
	key, err := x509.MarshalPKCS8PrivateKey(issued.PrivateKey)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "cas.pem"), ca.PEM(), 0o644),
		os.WriteFile(filepath.Join(dir, "key.pem"), encodePEM("PRIVATE KEY", key), 0o600),
		os.WriteFile(filepath.Join(dir, "cert.pem"), encodePEM("CERTIFICATE", issued.Certificate[0]), 0o644),
	)
}

func encodePEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}
