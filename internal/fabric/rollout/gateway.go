package rollout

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
	base   string
	token  string
	client *http.Client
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
		base: strings.TrimSuffix(strings.TrimRight(u.String(), "/"), "/api/v1") + "/api/v1", token: token,
		client: &http.Client{
			Timeout: patience,
			Transport: &http.Transport{
				Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
				DialContext: (&net.Dialer{Timeout: 15 * time.Second}).DialContext, MaxIdleConnsPerHost: MaxWave,
			},
			// The token goes to the named gateway alone.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// denial is an answer other than HTTP 200.
type denial struct {
	status      int
	description string
}

func (d denial) Error() string {
	hint := map[int]string{http.StatusForbidden: "; check the token", http.StatusNotFound: "; it knows no switch with this MAC"}[d.status]
	return strings.TrimSpace(fmt.Sprintf("the gateway answered HTTP %d %.500s", d.status, d.description)) + hint
}

func (g *Gateway) call(ctx context.Context, method, path string, body []byte, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, g.base+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+g.token)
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
		var failure struct{ ErrorDescription string }
		_ = json.Unmarshal(text, &failure) // a proxy's answer has none
		return denial{response.StatusCode, strings.ReplaceAll(failure.ErrorDescription, g.token, "(token)")}
	}
	if err := json.Unmarshal(text, answer); err != nil {
		return fmt.Errorf("the gateway's answer: %w", err)
	}
	return nil
}

// deviceResult is the switch's own answer, inside the gateway's.
type deviceResult struct {
	Status struct {
		Error    *int
		Text     string
		Rejected []struct{ Reason string }
	}
}

// UnmarshalJSON takes both the string that the OpenAPI file declares and the object that the gateway sends.
func (r *deviceResult) UnmarshalJSON(text []byte) error {
	var embedded string
	if json.Unmarshal(text, &embedded) == nil {
		text = []byte(cmp.Or(embedded, "{}"))
	}
	type plain deviceResult
	return json.Unmarshal(text, (*plain)(r))
}

// configure sends a document, and judges by the switch's answer: the gateway says 200 to a refusal and to silence too.
func (g *Gateway) configure(ctx context.Context, serial string, document []byte) (outcome Outcome, text string, rejected []string) {
	// For an absent switch the gateway would queue the document, and deliver it hours later with nobody watching.
	var status struct{ Connected bool }
	if err := g.call(ctx, http.MethodGet, "/device/"+serial+"/status", nil, &status); err != nil {
		return Failed, err.Error(), nil
	} else if !status.Connected {
		return Failed, "not connected to the gateway; nothing was sent", nil
	}
	body, _ := json.Marshal(map[string]any{"serialNumber": serial, "UUID": time.Now().Unix(), "configuration": string(document), "when": 0})
	var command struct {
		Status  string
		Results deviceResult
	}
	err := g.call(ctx, http.MethodPost, "/device/"+serial+"/configure", body, &command)
	if denied, is := errors.AsType[denial](err); is && denied.status < http.StatusInternalServerError {
		return Failed, err.Error(), nil
	} else if err != nil {
		return Unanswered, err.Error() + "; the document may still be applied", nil
	}
	answer := command.Results.Status
	if command.Status != "completed" || answer.Error == nil {
		return Unanswered, fmt.Sprintf("the gateway calls the command %.40q and has no answer from the switch; the document may still be applied", command.Status), nil
	}
	for _, rejection := range answer.Rejected {
		rejected = append(rejected, rejection.Reason)
	}
	return cmp.Or(map[int]Outcome{0: Applied, 1: Partial}[*answer.Error], Refused), answer.Text, rejected
}
