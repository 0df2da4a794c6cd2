package ucentral

import (
	"bytes"
	"compress/zlib"
	"encoding/json"
	"fmt"
	"strings"

	"ucentral-agent/internal/redact"
)

// Limits on what is sent.
const (
	maxSentFrame = 256_000 - 1 // gateways built before July 2025 close the connection on more
	maxText      = 8 << 10     // a log line, or the text of a status
	maxEcho      = 200         // the controller's own words, when quoted in ours

	// listRoom is what a reply has left for a list, beside its envelope and a text that is all six-byte escapes.
	listRoom = maxSentFrame - 2<<10 - 6*maxText
)

// members is a JSON object.
type members = map[string]any

// notificationFrame encodes a notification, compressed if it would not fit in one frame otherwise.
func notificationFrame(method string, params members) ([]byte, error) {
	encoded, err := json.Marshal(params)
	if err != nil {
		return nil, err
	}
	encoded = redact.JSON(encoded)
	head := `{"jsonrpc":"2.0","method":"` + method + `","params":`
	room, size := maxSentFrame-len(head)-1, len(encoded)
	if size > room {
		encoded = compress(encoded)
	}
	if len(encoded) > room {
		return nil, fmt.Errorf("%d bytes, %d when compressed, do not fit in a frame of %d", size, len(encoded), maxSentFrame)
	}
	return fmt.Appendf(nil, "%s%s}", head, encoded), nil
}

func compress(text []byte) json.RawMessage {
	var packed bytes.Buffer
	stream := zlib.NewWriter(&packed)
	_, _ = stream.Write(text) // a bytes.Buffer takes everything
	_ = stream.Close()
	encoded, _ := json.Marshal(members{"compress_64": packed.Bytes(), "compress_sz": len(text)})
	return encoded
}

// statusMembers encodes a status so that its reply fits in one frame. Replies cannot be compressed.
func statusMembers(status Status) members {
	text := clip(redact.Text(status.Text), maxText)
	rejected, room := []json.RawMessage{}, listRoom
	for _, rejection := range status.Rejected {
		if rejection.Parameter == nil || rejection.Parameter == "" {
			rejection.Parameter = "config" // no one part is to blame
		}
		rejection.Reason = clip(redact.Text(rejection.Reason), maxText)
		encoded, err := json.Marshal(rejection)
		if err != nil || len(encoded) >= listRoom {
			encoded, _ = json.Marshal(Rejection{"(cannot be shown)", rejection.Reason})
		}
		room -= len(encoded) + 1
		if room < 0 {
			text += fmt.Sprintf(" (only the first %d of %d problems fit in this reply)", len(rejected), len(status.Rejected))
			break
		}
		rejected = append(rejected, encoded)
	}
	return members{"error": status.Error, "text": text, "when": 0, "rejected": rejected}
}

// clip shortens text to about limit bytes.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}
