package redisdb

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"strconv"
)

// ErrRedisBusy reports a server that is alive but serves nobody: it runs a long script or loads its data.
var ErrRedisBusy = errors.New("the server is busy")

var (
	errRESPSyntax    = errors.New("malformed reply")
	errRESPWrongType = errors.New("the key is not a hash")
)

// respBuffer also limits a value: a longer one is skipped and reads as absent.
const respBuffer = 32 << 10

// respReader reads RESP2 in place. A sweep parses some 100,000 values, for which a general client would allocate each.
type respReader struct{ *bufio.Reader }

// header reads a line of the wanted type and returns its number, which is -1 for nil.
func (r respReader) header(want byte) (int, error) {
	line, err := r.ReadSlice('\n')
	if err != nil {
		return 0, err
	}
	if len(line) < 4 {
		return 0, errRESPSyntax
	}
	kind, body := line[0], line[1:len(line)-2]
	switch {
	case kind == '-':
		return 0, respError(body)
	case kind != want:
		return 0, errRESPSyntax
	case kind == '+':
		return 0, nil
	case string(body) == "-1":
		return -1, nil
	case len(body) > 9:
		return 0, errRESPSyntax
	}
	n := 0
	for _, digit := range body {
		if digit < '0' || digit > '9' {
			return 0, errRESPSyntax
		}
		n = n*10 + int(digit-'0')
	}
	return n, nil
}

// respError types an error reply by its first word, which the protocol defines as its code.
func respError(body []byte) error {
	switch code, _, _ := bytes.Cut(body, []byte(" ")); string(code) {
	case "BUSY", "LOADING":
		return fmt.Errorf("%w (%s)", ErrRedisBusy, code)
	case "WRONGTYPE":
		return errRESPWrongType
	}
	return fmt.Errorf("the server answered %q", body)
}

// bulk returns a string that is valid until the next read, or nil.
func (r respReader) bulk() ([]byte, error) {
	n, err := r.header('$')
	if err != nil || n < 0 {
		return nil, err
	}
	if n+2 > r.Size() {
		_, err = r.Discard(n + 2)
		return nil, err
	}
	value, err := r.Peek(n + 2)
	if err != nil {
		return nil, err
	}
	_, err = r.Discard(n + 2)
	return value[:n], err
}

// array calls each for every element of an array of strings.
func (r respReader) array(each func(index int, value []byte)) error {
	n, err := r.header('*')
	for i := 0; i < n && err == nil; i++ {
		var value []byte
		value, err = r.bulk()
		if err == nil {
			each(i, value)
		}
	}
	return err
}

// page reads a reply of the SCAN family and returns its cursor.
func (r respReader) page(each func(index int, value []byte)) (string, error) {
	if _, err := r.header('*'); err != nil {
		return "", err
	}
	cursor, err := r.bulk()
	if err != nil {
		return "", err
	}
	next := string(cursor)
	return next, r.array(each)
}

func respAppendHeader(out []byte, kind byte, n int) []byte {
	return append(strconv.AppendInt(append(out, kind), int64(n), 10), '\r', '\n')
}

func respAppendWord(out []byte, word string) []byte {
	return append(append(respAppendHeader(out, '$', len(word)), word...), '\r', '\n')
}
