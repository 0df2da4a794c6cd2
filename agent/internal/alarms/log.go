package alarms

import (
	"context"
	"fmt"
	"log/slog"

	"ucentral-agent/internal/explain"
	"ucentral-agent/internal/ucentral"
)

// Log is the daemon's log. Its formatting methods also reach the controller.
type Log struct {
	*slog.Logger
	// Link is nil when the agent is standalone.
	Link *ucentral.Client
	// Withhold reports whether a raising or a clearing is not to be sent. It may be nil.
	Withhold func(explain.Alarm) bool
}

// Infof logs a line here and at the controller.
func (l *Log) Infof(format string, args ...any) {
	l.both(slog.LevelInfo, 6, fmt.Sprintf(format, args...))
}

// Warningf is Infof for what an operator should look at.
func (l *Log) Warningf(format string, args ...any) {
	l.both(slog.LevelWarn, 4, fmt.Sprintf(format, args...))
}

// Errorf is Infof for a request that has failed.
func (l *Log) Errorf(format string, args ...any) {
	l.both(slog.LevelWarn, 3, fmt.Sprintf(format, args...))
}

func (l *Log) both(level slog.Level, syslogSeverity int, text string) {
	l.Log(context.Background(), level, text)
	if l.Link != nil {
		l.Link.Log(syslogSeverity, text)
	}
}

// announce logs and sends one of a Set's alarms. The monitor logs its own.
func (l *Log) announce(alarm explain.Alarm) {
	if alarm.Cleared.IsZero() {
		l.Warn("alarm raised", "code", alarm.Code, "text", alarm.Summary)
	} else {
		l.Info("alarm cleared", "code", alarm.Code, "resource", alarm.Resource)
	}
	l.Send(alarm)
}

// Send sends a raising or a clearing, unless it is silenced.
func (l *Log) Send(alarm explain.Alarm) {
	if l.Withhold == nil || !l.Withhold(alarm) {
		l.Deliver(alarm)
	}
}

// Deliver sends a raising or a clearing in the form of TIP's switch client.
func (l *Log) Deliver(alarm explain.Alarm) {
	severity, at := alarm.Severity, alarm.Raised
	if !alarm.Cleared.IsZero() {
		severity, at = "cleared", alarm.Cleared
	}
	if l.Link != nil {
		l.Link.Alarm(map[string]any{
			"id": alarm.ID, "type_id": alarm.Code, "resource": alarm.Resource, "text": alarm.Summary, "severity": severity, "time_created": at.Unix(),
		})
	}
}
