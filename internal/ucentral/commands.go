package ucentral

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"ucentral-agent/internal/redact"
)

// handle answers a command. While one is unanswered the gateway refuses all others as busy, so none is left out.
func (s *session) handle(ctx context.Context, cmd *command, frame []byte) {
	s.client.log.Debug("command from the controller", "method", clip(cmd.method, maxEcho), "id", string(cmd.id))
	var handler func(*command)
	switch cmd.method {
	case "configure":
		handler = func(cmd *command) { s.queueConfigure(ctx, cmd) }
	case "ping":
		handler = s.answerPing
	case "request":
		handler = s.answerRequest
	case "telemetry":
		handler = s.answerTelemetry
	case "event":
		handler = s.answerEvent
	default:
		s.queueJob(cmd, frame)
		return
	}
	if cmd.badParam != "" {
		s.refuse(cmd, fmt.Sprintf("the parameter %s has the wrong type or size", cmd.badParam))
		return
	}
	handler(cmd)
}

func (s *session) answerPing(cmd *command) {
	s.reply(cmd, Status{Text: "alive"}, members{"deviceUTCTime": time.Now().UnixMilli()})
}

func (s *session) answerRequest(cmd *command) {
	wanted := map[string]*schedule{"state": s.state, "healthcheck": s.health}[cmd.message]
	switch {
	case wanted == nil:
		s.refuse(cmd, fmt.Sprintf("cannot send %q: only state and healthcheck can be requested", clip(cmd.message, maxEcho)))
	case len(wanted.requests) == cap(wanted.requests):
		s.refuse(cmd, fmt.Sprintf("%d requests for %s are already waiting", maxRequests, cmd.message))
	default:
		s.reply(cmd, Status{Text: cmd.message + " follows"}, nil)
		wanted.requests <- cmd.requestUUID // there is room: no other goroutine sends
	}
}

func (s *session) answerTelemetry(cmd *command) {
	switch {
	case cmd.interval == nil:
		s.refuse(cmd, "telemetry needs an interval")
	case *cmd.interval == 0:
		s.telemetry.set(0)
		s.reply(cmd, Status{Text: "telemetry stopped"}, nil)
	case len(cmd.types) > 0 && !slices.Contains(cmd.types, "state"):
		s.refuse(cmd, "this switch streams only the telemetry type state")
	default:
		s.reply(cmd, Status{Text: fmt.Sprintf("streaming state every %d s", *cmd.interval)}, nil)
		s.telemetry.set(time.Duration(*cmd.interval) * time.Second)
	}
}

func (s *session) answerEvent(cmd *command) {
	events := s.client.outbox.recentEvents(cmd.types)
	encoded, _ := json.Marshal(events) // each is checked JSON
	s.reply(cmd, Status{Text: fmt.Sprintf("%d recent events", len(events))}, members{"events": redact.JSON(encoded)})
}

// refuse answers with error 2: the one code that stops the gateway adopting a configuration, and "refused" for
// reboot and leds. The gateway discards JSON-RPC error objects.
func (s *session) refuse(cmd *command, why string) {
	s.client.log.Info("refused a command", "method", clip(cmd.method, maxEcho), "reason", why)
	status := Status{Error: Refused, Text: why}
	if cmd.method == "configure" {
		status.Rejected = []Rejection{{Reason: why}}
	}
	s.reply(cmd, status, nil)
}

func (s *session) reply(cmd *command, status Status, extra members) {
	s.send(s.replyFrame(cmd, status, extra))
}

func (s *session) replyFrame(cmd *command, status Status, extra members) []byte {
	verdict := statusMembers(status)
	result := members{"serial": s.serial, "uuid": s.client.uuid(), "status": verdict}
	maps.Copy(result, extra)
	switch {
	case cmd.method == "configure" && cmd.uuid != nil:
		result["uuid"] = *cmd.uuid
	case cmd.output != nil:
		verdict["result"] = clip(*cmd.output, MaxOutput)
	case cmd.method == "script":
		verdict["result"] = verdict["text"] // without it, the gateway awaits a second reply to a deferred script
	}
	frame, _ := json.Marshal(members{"jsonrpc": "2.0", "id": cmd.id, "result": result}) // each part is checked JSON
	return frame
}
