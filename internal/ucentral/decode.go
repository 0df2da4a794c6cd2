package ucentral

import (
	"bytes"
	"compress/zlib"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

// Limits on what a controller sends.
const (
	maxDocument      = 4 << 20
	maxNesting       = 64
	maxInflated      = maxDocument + 64<<10 // a document and its sibling params
	maxReceivedFrame = 6 << 20              // the base64 of a document that does not compress
	maxParam         = 4 << 10              // any param that we read, other than the document
	maxID            = 128
)

var (
	errTooLarge  = fmt.Errorf("the document is larger than the limit of %d MiB", maxDocument>>20)
	errTooDeep   = fmt.Errorf("the document is nested deeper than the limit of %d levels", maxNesting)
	errMalformed = errors.New("the message is not a well-formed JSON-RPC command")
)

// command is a message from the controller. It has only the params that this package reads.
type command struct {
	id         json.RawMessage // nil if there is none that can be sent back
	method     string
	isResponse bool

	document    []byte // a slice of the frame, or of the inflated params
	uuid        *uint64
	message     string
	requestUUID string
	interval    *uint32
	types       []string

	output *string // of a script, for its reply

	frameSize     int // of the buffer that document points into
	compressed    []byte
	wasCompressed bool
	badParam      string // the name of a param that could not be read
	tooDeep       bool
}

// decodeCommand takes a frame apart in one pass, without recursing into the document, copying it or validating it.
// With an error it still returns what it found, so that the command can be refused by its id.
func decodeCommand(frame []byte) (*command, error) {
	cmd := &command{frameSize: len(frame)}
	s := &scanner{text: frame}
	wellFormed := s.object(func(key string) bool {
		if key == "params" && s.peek() == '{' {
			return cmd.readParams(s)
		}
		value, _, ok := s.value()
		switch key {
		case "id":
			cmd.id = nil
			if ok && len(value) <= maxID && json.Valid(value) && utf8.Valid(value) && string(value) != "null" {
				cmd.id = bytes.Clone(value)
			}
		case "method":
			cmd.readParam(key, value, &cmd.method)
		case "result", "error":
			cmd.isResponse = true
		}
		return ok
	}) && s.atEnd()

	switch {
	case len(frame) > maxReceivedFrame:
		return cmd, errTooLarge
	case !wellFormed:
		return cmd, cmd.malformed()
	case cmd.compressed != nil:
		if err := cmd.inflate(); err != nil {
			return cmd, err
		}
	}
	switch {
	case len(cmd.document) > maxDocument:
		return cmd, errTooLarge
	case cmd.tooDeep:
		return cmd, errTooDeep
	}
	return cmd, nil
}

func (cmd *command) malformed() error {
	if cmd.tooDeep {
		return errTooDeep
	}
	return errMalformed
}

func (cmd *command) readParams(s *scanner) bool {
	return s.object(func(key string) bool {
		value, nesting, ok := s.value()
		switch key {
		case "config":
			cmd.document, cmd.tooDeep = value, nesting > maxNesting
		case "compress_64":
			cmd.compressed = value
		case "uuid":
			cmd.readParam(key, value, &cmd.uuid)
		case "message":
			cmd.readParam(key, value, &cmd.message)
		case "request_uuid":
			cmd.readParam(key, value, &cmd.requestUUID)
		case "interval":
			cmd.readParam(key, value, &cmd.interval)
		case "types":
			cmd.readParam(key, value, &cmd.types)
		}
		return ok
	})
}

func (cmd *command) readParam(name string, value []byte, into any) {
	if len(value) > maxParam || json.Unmarshal(value, into) != nil {
		cmd.badParam = name
	}
}

// inflate reads the params that compress_64 holds. compress_sz is the sender's word, so it is not used.
func (cmd *command) inflate() error {
	var packed []byte
	if err := json.Unmarshal(cmd.compressed, &packed); err != nil {
		return fmt.Errorf("compress_64 is not base64: %w", err)
	}
	var params []byte
	stream, err := zlib.NewReader(bytes.NewReader(packed))
	if err == nil {
		params, err = io.ReadAll(io.LimitReader(stream, maxInflated+1))
	}
	if err != nil {
		return fmt.Errorf("compress_64 does not inflate: %w", err)
	}
	if len(params) > maxInflated {
		return errTooLarge
	}
	cmd.document, cmd.frameSize = nil, len(params)
	s := &scanner{text: params}
	if !cmd.readParams(s) || !s.atEnd() {
		return cmd.malformed()
	}
	cmd.compressed = nil
	cmd.wasCompressed = true
	return nil
}
