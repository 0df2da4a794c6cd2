package ucentral

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"ucentral-agent/internal/redact"
)

// Limits on the messages that are kept for an operator to read.
const (
	maxTapped      = 200
	maxTappedBytes = 1 << 20
	maxTappedFrame = 128 << 10
)

// The directions of a message.
const (
	toController   = "sent"
	fromController = "received"
)

// Message is one message of the exchange with the controller.
type Message struct {
	Number    uint64    `json:"number"`
	Time      time.Time `json:"time"`
	Direction string    `json:"direction"`
	Bytes     int       `json:"bytes"`
	// Body has no secrets. It is absent if the message was too large to keep, or not JSON.
	Body json.RawMessage `json:"body,omitempty"`
}

// tap keeps the latest messages as they were. Secrets are taken out only when somebody reads them.
type tap struct {
	mu       sync.Mutex
	messages []Message
	bytes    int
	count    uint64
}

// received keeps a command, and in place of a compressed or very large one what can be shown of it.
func (t *tap) received(cmd *command, frame []byte) {
	body := frame
	if cmd.id != nil && (len(frame) > maxTappedFrame || cmd.frameSize != len(frame)) {
		document := cmd.document
		if len(document) == 0 || len(document) > maxTappedFrame-2*maxParam {
			document = []byte(`"(not kept)"`)
		}
		head, _ := json.Marshal(members{"id": cmd.id, "method": clip(cmd.method, maxEcho)})
		body = fmt.Appendf(nil, `%s,"params":{"config":%s}}`, head[:len(head)-1], document)
	}
	t.add(fromController, body, len(frame))
}

func (t *tap) add(direction string, body []byte, size int) {
	if len(body) > maxTappedFrame {
		body = nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.count++
	t.messages = append(t.messages, Message{t.count, time.Now(), direction, size, bytes.Clone(body)})
	for t.bytes += len(body); len(t.messages) > maxTapped || t.bytes > maxTappedBytes; {
		t.bytes -= len(t.messages[0].Body)
		t.messages = slices.Delete(t.messages, 0, 1)
	}
}

// Messages returns the kept messages whose number is above after, oldest first.
func (c *Client) Messages(after uint64) []Message {
	c.tap.mu.Lock()
	messages := slices.DeleteFunc(append([]Message{}, c.tap.messages...), func(m Message) bool { return m.Number <= after })
	c.tap.mu.Unlock()
	for i := range messages {
		messages[i].Body = redact.Message(messages[i].Body)
	}
	return messages
}
