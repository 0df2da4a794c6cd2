// Package redact takes secrets out of what is shown to an operator or leaves the switch in a bundle.
package redact

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
)

// Mark stands where a secret was.
const Mark = "(redacted)"

var (
	// Members that hold a credential, or something opaque that may: a script, its output, a one-time address.
	secretName = regexp.MustCompile(`(?i)passw|passkey|passphrase|secret|token|credential|community|psk|private|signature|` +
		`(^|[-_])keys?$|certificates?$|^(script|uri|compress_64|config-raw)$`)
	// FRR's forms are "neighbor X password Y" and "key-string Y".
	secretWords = regexp.MustCompile(`(?i)((?:passw(?:or)?d|passkey|secret|token|key-string|authentication-key|message-digest-key)["']?[ =:]+)[^\n]+`)
	userInURL   = regexp.MustCompile(`://[^/@\s]+@`)
)

// JSON returns a JSON text without its secrets, or nil if it is not JSON.
func JSON(text []byte) json.RawMessage {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return nil
	}
	clean, _ := json.Marshal(walk("", value)) // it was JSON a moment ago
	return clean
}

func walk(name string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		// A hand edit is reported as the name of a field beside its values.
		field, _ := value["field"].(string)
		secretField := secretName.MatchString(field)
		for key, member := range value {
			if isSecret(name, key, member) || (secretField && key != "field" && key != "key" && key != "time") {
				value[key] = Mark
			} else {
				value[key] = walk(key, member)
			}
		}
	case []any:
		for i, item := range value {
			value[i] = walk(name, item)
		}
	case string:
		return Text(value)
	}
	return value
}

func isSecret(parent, name string, value any) bool {
	// The agent's own reports call the name of a CONFIG_DB row its key.
	if text, _ := value.(string); name == "key" && rowKey.MatchString(text) {
		return false
	}
	return secretName.MatchString(name) || (parent == "status" && name == "result") || strings.EqualFold(name, "snmp")
}

var rowKey = regexp.MustCompile(`^[A-Z_]{3,}\|\S+$`)

// Text returns lines of a log or a configuration without what follows a word such as "password".
func Text(text string) string {
	return userInURL.ReplaceAllString(secretWords.ReplaceAllString(text, "${1}"+Mark), "://"+Mark+"@")
}
