package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"time"

	"ucentral-agent/internal/capture"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/ucentral"
)

// These end before the gateway stops waiting: 300 s for a trace, 60 s for a script, 15 minutes for its upload.
const (
	maxTrace          = 240 * time.Second
	defaultTrace      = 30 * time.Second
	maxInlineScript   = 55 * time.Second
	maxDeferredScript = 10 * time.Minute
	timeoutError      = 255
)

var dataPort = regexp.MustCompile(`^(Ethernet|PortChannel|Vlan)\d`)

func (s Switch) trace(ctx context.Context, call *ucentral.Call) error {
	var params struct {
		Duration, Packets       uint32
		Interface, Network, URI string
	}
	if err := call.Params(&params); err != nil {
		return err
	}
	limits := capture.Limits{Duration: time.Duration(params.Duration) * time.Second, Packets: int(params.Packets), Bytes: ucentral.MaxUpload}
	limits.Duration = cmp.Or(limits.Duration, defaultTrace)
	if limits.Duration > maxTrace {
		return fmt.Errorf("a trace lasts at most %.0f s", maxTrace.Seconds())
	}
	if err := ucentral.CheckUploadURI(params.URI); err != nil {
		return err
	}
	name := cmp.Or(params.Interface, params.Network)
	if !dataPort.MatchString(name) && s.permit("trace") != nil {
		return fmt.Errorf("%.32q is not a data port such as Ethernet0, and its traffic can hold keys and passwords: add trace to allow-commands in /etc/ucentral/agent.yaml", name)
	}
	source, err := capture.Open(name)
	if err != nil {
		return err
	}
	var file bytes.Buffer
	packets, err := source.Record(ctx, &file, limits)
	source.Close()
	if err != nil {
		return err
	}
	call.Reply(ucentral.Applied, fmt.Sprintf("captured %d packets; the file follows", packets))
	return call.Upload(ctx, params.URI, "trace.pcap", file.Bytes())
}

type scriptParams struct {
	Type, Script, URI string
	Timeout           uint32
}

func (s Switch) script(ctx context.Context, call *ucentral.Call) error {
	var params scriptParams
	if err := call.Params(&params); err != nil {
		return err
	}
	switch params.Type {
	case "shell":
		return s.shell(ctx, call, params)
	case "diagnostic":
		return s.diagnostic(ctx, call, params.URI)
	}
	return fmt.Errorf("script type is %.32q; this switch runs shell and diagnostic", params.Type)
}

// diagnostic uploads the debug bundle. It runs nothing of the controller's, so it needs no permission.
func (s Switch) diagnostic(ctx context.Context, call *ucentral.Call, uri string) error {
	self, err := os.Executable()
	err = cmp.Or(ucentral.CheckUploadURI(uri), err)
	if err != nil {
		return err
	}
	call.Defer()
	ctx, cancel := context.WithTimeout(ctx, maxDeferredScript)
	defer cancel()
	bundle, err := exec.CommandContext(ctx, self, "--root", string(s.Host), "debug", "bundle", "--output", "-").Output()
	if err != nil {
		return fmt.Errorf("debug bundle: %w", err)
	}
	return call.Upload(ctx, uri, "ucentral-bundle.tar.gz", bundle)
}

func (s Switch) shell(ctx context.Context, call *ucentral.Call, params scriptParams) error {
	if err := s.permit("script"); err != nil {
		return err
	}
	text, err := base64.StdEncoding.DecodeString(params.Script)
	if err != nil || len(text) == 0 {
		return errors.New("script must be the base64 of a shell script")
	}
	limit, output := maxInlineScript, &head{room: ucentral.MaxOutput}
	if params.URI != "" {
		if err := ucentral.CheckUploadURI(params.URI); err != nil {
			return err
		}
		limit, output.room = maxDeferredScript, ucentral.MaxUpload
		call.Defer()
	}
	if params.Timeout > 0 {
		limit = min(limit, time.Duration(params.Timeout)*time.Second)
	}
	status, verdict, err := s.runShell(ctx, text, limit, output)
	if err != nil {
		return err
	}
	if output.lost > 0 {
		verdict += fmt.Sprintf("; the last %d bytes of output are left out", output.lost)
	}
	result := string(output.kept)
	if params.URI != "" {
		if err := call.Upload(ctx, params.URI, "output.txt", output.kept); err != nil {
			return fmt.Errorf("%s, but %w", verdict, err)
		}
		result = "done"
	}
	call.ReplyOutput(status, verdict, result)
	return nil
}

func (s Switch) runShell(ctx context.Context, text []byte, limit time.Duration, output *head) (status int, verdict string, err error) {
	// As an argument, the script would show in ps.
	file, err := os.CreateTemp(s.ScratchDir, "script")
	if err != nil {
		return 0, "", err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(text)
	err = errors.Join(err, file.Close())
	if err != nil {
		return 0, "", err
	}
	err = s.Host.RunJob(ctx, sonic.Job{Program: "sh", Args: []string{file.Name()}, Limit: limit, Output: output})
	exit, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return timeoutError, fmt.Sprintf("the script was stopped after %s", limit), nil
	case failed:
		return int(uint8(exit.ExitCode())), "the script ended with " + exit.String(), nil
	case errors.Is(err, exec.ErrWaitDelay): // it left something running
		err = nil
	}
	return 0, "the script succeeded", err
}

// head keeps the start of what is written to it.
type head struct {
	kept       []byte
	room, lost int
}

func (h *head) Write(text []byte) (int, error) {
	fits := min(len(text), h.room-len(h.kept))
	h.kept, h.lost = append(h.kept, text[:fits]...), h.lost+len(text)-fits
	return len(text), nil
}
