package ucentral

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

const (
	// MaxUpload is the largest file. The gateway discards a larger one, and still answers with success.
	MaxUpload     = 10_000_000 - 1
	uploadTimeout = 45 * time.Second
	// The gateway stores a command some time after its first reply, and gives no sign of it. A file that comes
	// earlier is accepted, and can never be fetched (AttachFileDataToCommand in src/storage/storage_command.cpp).
	uploadDelay = 2 * time.Second
)

// CheckUploadURI says why a file could not be sent to uri. Its error does not quote it: it is a one-time key.
func CheckUploadURI(uri string) error {
	if parsed, err := url.Parse(uri); err != nil || parsed.Scheme != "https" || parsed.Hostname() == "" {
		return errors.New("uri must be an https address")
	}
	return nil
}

// Upload posts a file to the address that the command gave. It must follow Reply or Defer.
func (c *Call) Upload(ctx context.Context, uri, name string, content []byte) error {
	select {
	case <-time.After(time.Until(c.acknowledged.Add(uploadDelay))):
		return c.Link.upload(ctx, uri, name, content)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Client) upload(ctx context.Context, uri, name string, content []byte) error {
	if len(content) > MaxUpload {
		return fmt.Errorf("%s has %d bytes, and the controller takes at most %d", name, len(content), MaxUpload)
	}
	transport, err := c.config.fileTransport()
	err = cmp.Or(CheckUploadURI(uri), err)
	if err != nil {
		return err
	}
	var body bytes.Buffer
	form := multipart.NewWriter(&body) // writing to a bytes.Buffer cannot fail
	_ = form.WriteField("name", c.Link().Serial)
	part, _ := form.CreateFormFile("data", name)
	_, _ = part.Write(content)
	_ = form.Close()

	ctx, cancel := context.WithTimeout(ctx, uploadTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, uri, &body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", form.FormDataContentType())
	response, err := transport.RoundTrip(request)
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		return fmt.Errorf("the CA of the file server %s is not trusted: name its file in the setting upload-ca", request.Host)
	}
	if err != nil {
		return fmt.Errorf("uploading to %s: %w", request.Host, err)
	}
	defer response.Body.Close()
	// The gateway answers 200 to a failure too.
	var answer struct{ Error *int }
	_ = json.NewDecoder(io.LimitReader(response.Body, maxText)).Decode(&answer)
	switch {
	case response.StatusCode != http.StatusOK || answer.Error == nil:
		return fmt.Errorf("%s did not confirm the upload (HTTP status %d)", request.Host, response.StatusCode)
	case *answer.Error != 0:
		return fmt.Errorf("%s refused the upload with error %d", request.Host, *answer.Error)
	}
	return nil
}

// Download opens a file at an http or https address. No error quotes the address, which can hold a key.
func (c Config) Download(ctx context.Context, uri string) (io.ReadCloser, error) {
	transport, err := c.withDefaults().fileTransport()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, uri, nil)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil {
		return nil, fmt.Errorf("downloading from %s: %w", request.Host, errors.Unwrap(err))
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("%s answered with HTTP status %d", request.Host, response.StatusCode), response.Body.Close())
	}
	return response.Body, nil
}

// fileTransport also trusts the system's CAs, since a file server's certificate is often a public one.
func (c Config) fileTransport() (*http.Transport, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	for _, file := range []string{c.CAFile, cmp.Or(c.UploadCAFile, c.CAFile)} {
		bundle, err := os.ReadFile(file)
		if err != nil && (file != c.CAFile || c.Server != "") { // a switch without a controller needs no CA of its own
			return nil, err
		}
		roots.AppendCertsFromPEM(bundle)
	}
	dialTLS := func(ctx context.Context, network, address string) (net.Conn, error) {
		return c.dialFileServer(ctx, network, address, roots)
	}
	return &http.Transport{DialContext: c.Dial, DialTLSContext: dialTLS, DisableKeepAlives: true, DisableCompression: true}, nil
}

// dialFileServer accepts the controller's common name on the controller's own host, whose file server often has the same certificate.
func (c Config) dialFileServer(ctx context.Context, network, address string, roots *x509.CertPool) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address)
	var commonName string
	if strings.EqualFold(host, c.ServerName) || strings.EqualFold(host, c.serverHost()) {
		commonName = c.ServerName
	}
	conn, err := c.Dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	secured := tls.Client(conn, verifying(roots, host, commonName))
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return secured, nil
}
