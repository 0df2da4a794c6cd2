// Package redact takes secrets out of all that the agent shows or sends: commands' output, logs, replies and the bundle.
package redact

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"regexp"
	"slices"
	"strings"

	"ucentral-agent/internal/tables"
)

// Mark stands where a secret was.
const Mark = "(redacted)"

var (
	// secretName matches the members and CONFIG_DB fields that hold a credential. MACsec calls its key the CAK.
	secretName = regexp.MustCompile(`(?i)passw(or)?d|passkey|passphrase|secret|token|credential|psk|private[-_]?key|(^|[-_])(key|cak)$|^(snmp|community)$`)
	// harmlessName has the exceptions. A LAG's key is a number that it announces.
	harmlessName = regexp.MustCompile(`(?i)lacp|^random-password$`)
	// opaqueName matches what may hold a secret in a message from the controller: a script, a one-time address.
	opaqueName = regexp.MustCompile(`(?i)signature|certificates?$|^(script|uri|compress_64|config-raw)$`)

	// A secret's value ends with its word or its quotes after "=", and elsewhere with the line, as in FRR's "neighbor X password Y".
	secretPair = regexp.MustCompile(`(?i)((?:passw(?:or)?d|passkey|secret|token)=)("(?:[^"\\]|\\.)*"|\S+)`)
	// A word at the end of a document's path is followed by a message, and is not matched.
	secretLine = regexp.MustCompile(`(?im)((?:^|[\s"'{,(])[\w-]*(?:passw(?:or)?d|passkey|key-string|authentication-key|message-digest-key)["']?(?::\s*| +))([^\n]+)`)
	// foreignLine has the words that the agent's own messages use harmlessly.
	foreignLine = regexp.MustCompile(`(?i)((?:passw(?:or)?d|secret|token)["']?[ :]+)([^\n]+)`)
	userInURL   = regexp.MustCompile(`://[^/@\s]+@`)
)

// mayHoldSecret spares most texts, such as every state, the regular expressions.
func mayHoldSecret(text string) bool {
	lower := strings.ToLower(text)
	hints := []string{"pass", "secret", "token", "credential", "psk", "key", "cak", "snmp", "community", "://"}
	return slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(lower, hint) })
}

// Text returns lines of a log or a configuration without what follows a word such as "password".
func Text(text string) string {
	if !mayHoldSecret(text) {
		return text
	}
	return userInURL.ReplaceAllString(hide(secretLine, hide(secretPair, text)), "://"+Mark+"@")
}

// ForeignText is Text for what other programs wrote, where it is better to take out too much.
func ForeignText(text string) string { return hide(foreignLine, Text(text)) }

// hide replaces the second group of each match, unless it is hidden already or is the "(none)" of a plan.
func hide(pattern *regexp.Regexp, text string) string {
	return pattern.ReplaceAllStringFunc(text, func(match string) string {
		groups := pattern.FindStringSubmatch(match)
		for _, shown := range []string{Mark, `"` + Mark, "(none) -> " + Mark} {
			if strings.HasPrefix(groups[2], shown) {
				return match
			}
		}
		return groups[1] + Mark
	})
}

// LogAttr is a slog handler's ReplaceAttr.
func LogAttr(_ []string, attr slog.Attr) slog.Attr {
	text := attr.Value.String()
	if clean := Text(text); clean != text {
		attr.Value = slog.StringValue(clean)
	}
	return attr
}

// JSON returns a JSON text of the agent's own without its secrets. One that has none is returned as it is.
// The result has the same shape, so it decodes into the same types.
func JSON(text []byte) json.RawMessage {
	if !mayHoldSecret(string(text)) {
		return text
	}
	return (&cleaner{}).clean(text)
}

// Message is JSON for an exchange with the controller. It also takes out what cannot be looked into, and returns nil for what is not JSON.
func Message(text []byte) json.RawMessage { return (&cleaner{foreign: true}).clean(text) }

// Indented is JSON for a text that people read.
func Indented(text []byte) []byte {
	clean := JSON(text)
	if bytes.Equal(clean, text) {
		return text
	}
	var indented bytes.Buffer
	_ = json.Indent(&indented, clean, "", "  ") // what is not JSON is left out
	return append(indented.Bytes(), '\n')
}

type cleaner struct {
	foreign bool
	changed bool
}

func (c *cleaner) clean(text []byte) json.RawMessage {
	if !json.Valid(text) {
		return nil
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // it is valid
	value = c.walk("", value, false)
	if !c.changed {
		return text
	}
	clean, _ := json.Marshal(value)
	return clean
}

// walk cleans the value of a member. In a secret one, all text goes.
func (c *cleaner) walk(name string, value any, secret bool) any {
	switch value := value.(type) {
	case map[string]any:
		return c.object(name, value, secret)
	case []any:
		for i, item := range value {
			value[i] = c.walk(name, item, secret)
		}
	case json.Number:
		if secret && c.foreign {
			c.changed = true
			return Mark
		}
	case string:
		clean := Text(value)
		if c.foreign {
			clean = ForeignText(value)
		}
		if secret && value != "" {
			clean = Mark
		}
		c.changed = c.changed || clean != value
		return clean
	}
	return value
}

func (c *cleaner) object(name string, members map[string]any, secret bool) any {
	secretValues, secretKeys := tables.Secret(name)
	if secretKeys {
		c.changed = true
		return map[string]any{}
	}
	// A hand edit, or a row's history, has the name of a field beside its values.
	field, _ := members["field"].(string)
	for key, member := range members {
		ofSecretField := isSecret(field, nil) && !slices.Contains([]string{"field", "key", "time", "change"}, key)
		opaque := c.foreign && (opaqueName.MatchString(key) || (name == "status" && key == "result"))
		members[key] = c.walk(key, member, secret || isSecret(key, member) || ofSecretField || secretValues || opaque)
	}
	return members
}

func isSecret(name string, value any) bool {
	if !mayHoldSecret(name) {
		return false
	}
	// "key" is also a row's name, or in the settings the path of a file.
	if text, _ := value.(string); name == "key" && (strings.Contains(text, "|") || strings.HasSuffix(text, ".pem") || strings.HasPrefix(text, "/etc/")) {
		return false
	}
	return secretName.MatchString(name) && !harmlessName.MatchString(name)
}
