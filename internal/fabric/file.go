package fabric

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// Limits of the two files, in bytes. A spreadsheet may add a million empty rows to either.
const (
	MaxInventoryBytes = 16 << 20
	MaxTopologyBytes  = 128 << 20
)

// File is a CSV file, and the name that messages call it by.
type File struct {
	Name    string
	Content []byte
}

// ReadFile reads a CSV file of a plan. One that is past a limit is refused without being held, unless it is a pipe.
func ReadFile(path string, maxBytes int) (File, error) {
	file, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return File{}, err
	}
	if !info.Mode().IsRegular() { // it can be read only once
		var content bytes.Buffer
		err := checkSize(path, io.TeeReader(file, &content), maxBytes)
		return File{path, content.Bytes()}, err
	}
	if err := checkSize(path, file, maxBytes); err != nil {
		return File{}, err
	}
	content, err := os.ReadFile(path)
	return File{path, content}, err
}

// checkSize reads a file in pieces, until it ends or passes a limit.
func checkSize(name string, file io.Reader, maxBytes int) error {
	piece := make([]byte, 4*maxRowBytes) // holds the longest row in UTF-16 too
	var size, feeds, returns int
	for {
		n, err := io.ReadFull(file, piece)
		before := feeds + returns
		size += n
		feeds += bytes.Count(piece[:n], []byte("\n"))
		returns += bytes.Count(piece[:n], []byte("\r"))
		lines := max(feeds, returns)
		switch {
		case size > maxBytes:
			return fmt.Errorf("%s is larger than the limit of %d MiB", name, maxBytes>>20)
		case lines > maxCableRows:
			return fmt.Errorf("%s has more than the limit of %d lines", name, maxCableRows)
		case n == len(piece) && feeds+returns == before:
			return fmt.Errorf("%s:%d: the row is longer than the limit of %d KiB", name, lines+1, maxRowBytes>>10)
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return nil
		case err != nil:
			return err
		}
	}
}
