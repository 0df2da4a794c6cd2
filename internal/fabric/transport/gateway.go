package transport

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
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	restPort = "16002"
	// The gateway waits 120 s for a device before it answers.
	patience = 150 * time.Second
	// An answer repeats the document.
	maxAnswerBytes = 16 << 20
)

// Gateway is a client of the OpenWiFi gateway's REST API (openapi/owgw.yaml in wlan-cloud-ucentralgw).
type Gateway struct {
	base         string
	token        string
	apiKey       bool
	client       *http.Client
	busyPatience time.Duration
}

// NewGateway takes an address as https://HOST[:PORT][/api/v1]. Without roots, the system's are trusted.
func NewGateway(address, token string, roots *x509.CertPool) (*Gateway, error) {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	// The address is not repeated, in case it holds a secret.
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("expected the gateway as https://HOST[:PORT], with no user or query")
	}
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("expected a token of one word")
	}
	u.Host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), restPort))
	return &Gateway{
		base: strings.TrimSuffix(strings.TrimRight(u.String(), "/"), "/api/v1") + "/api/v1", token: token, busyPatience: busyPatience,
		client: &http.Client{
			Timeout: patience,
			Transport: &http.Transport{
				Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
				DialContext:     (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
				MaxConnsPerHost: maxConnections, MaxIdleConnsPerHost: maxConnections,
			},
			// The token goes to the named gateway alone.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// UseAPIKey has the token sent as an API key of the security service, not as a bearer token.
func (g *Gateway) UseAPIKey() { g.apiKey = true }

// The gateway's error numbers (src/framework/ow_constants.h).
const (
	accessDenied        = 7
	invalidToken        = 8
	expiredToken        = 9
	securityUnreachable = 13
	deviceNotConnected  = 1033
	deviceBusy          = 1145
)

// denial is an answer other than HTTP 200.
type denial struct {
	status      int
	number      int // the gateway's own, or 0
	description string
	// bySwitch is the switch's own refusal of a command, or "".
	bySwitch string
}

func (d denial) Error() string {
	hint := map[int]string{
		accessDenied:        "; use an account whose role may configure devices",
		invalidToken:        "; check the token",
		expiredToken:        "; log in again for a new token",
		securityUnreachable: "; the token was not checked, so look at the gateway's security service and Kafka",
		http.StatusNotFound: "; it knows no switch with this MAC",
	}[d.number]
	return strings.TrimSpace(fmt.Sprintf("the gateway answered HTTP %d %.500s", d.status, d.description)) + hint
}

// Close ends the connections that are kept open, each of which holds one of the gateway's threads.
func (g *Gateway) Close() { g.client.CloseIdleConnections() }

// whileBusy repeats a command for as long as the switch is busy with another.
func (g *Gateway) whileBusy(ctx context.Context, send func() error) error {
	deadline := time.Now().Add(g.busyPatience)
	for pause := firstRetry; ; pause = min(2*pause, longestRetry) {
		err := send()
		if denied, _ := errors.AsType[denial](err); denied.number != deviceBusy {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("still busy with another command after %s: %w", g.busyPatience, err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return fmt.Errorf("given up while the switch was busy: %w", err)
		}
	}
}

// call decodes the gateway's answer into answer, unless that is nil.
func (g *Gateway) call(ctx context.Context, method, path string, body []byte, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, g.base+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	if g.apiKey {
		request.Header.Set("X-API-KEY", g.token)
	} else {
		request.Header.Set("Authorization", "Bearer "+g.token)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := g.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		var failure struct{ ErrorDescription, ErrorText string }
		_ = json.Unmarshal(text, &failure) // a proxy's answer has none
		// ErrorCode is mostly the HTTP status, and the gateway's own number starts the description.
		digits, _, _ := strings.Cut(failure.ErrorDescription, ":")
		number, _ := strconv.Atoi(digits)
		hide := strings.NewReplacer(g.token, "(token)").Replace
		return denial{response.StatusCode, number, hide(failure.ErrorDescription), hide(failure.ErrorText)}
	}
	if answer == nil {
		return nil
	}
	if err := json.Unmarshal(text, answer); err != nil {
		return fmt.Errorf("the gateway's answer: %w", err)
	}
	return nil
}
