package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"syscall"

	"ucentral-agent/internal/sonic"
)

// Call runs one operation of the local API on the daemon of a switch.
func Call[T any](ctx context.Context, host sonic.Host, operation string, order Order) (T, error) {
	var result T
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(order); err != nil {
		return result, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://agent/v1/"+operation, &body)
	if err != nil {
		return result, err
	}
	socket := host.Path(socketPath)
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, "unix", socket)
	}}
	response, err := transport.RoundTrip(request)
	switch {
	case errors.Is(err, os.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return result, fmt.Errorf("the agent is not running: nothing listens at %s", socket)
	case errors.Is(err, os.ErrPermission):
		return result, fmt.Errorf("only root and the %s group may ask the agent", readerGroup)
	case err != nil:
		return result, fmt.Errorf("the agent did not answer: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		return result, errors.New(string(bytes.TrimSpace(text)))
	}
	err = json.NewDecoder(response.Body).Decode(&result)
	return result, err
}
