package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
)

// format is the version of every file in the store. A later one must still read this one.
const format = 1

// DamagedError names a file that cannot be trusted.
type DamagedError struct {
	Path  string
	Cause error
}

func (e *DamagedError) Error() string { return fmt.Sprintf("%s is damaged: %v", e.Path, e.Cause) }

// encode wraps content with the format and a checksum: a flipped digit is still good JSON.
func encode(content any) ([]byte, error) {
	file := bytes.NewBuffer(fmt.Appendf(nil, `{"format":%d,"content":`, format))
	start := file.Len()
	encoder := json.NewEncoder(file)
	encoder.SetEscapeHTML(false) // or a document of "<" would take six times its size
	if err := encoder.Encode(content); err != nil {
		return nil, err
	}
	text := bytes.TrimSpace(file.Bytes())
	return fmt.Appendf(text, `,"crc32":%d}`+"\n", crc32.ChecksumIEEE(text[start:])), nil
}

func (s Store) write(name string, content any) error {
	file, err := encode(content)
	if err != nil {
		return err
	}
	return s.Disk.Write(name, file)
}

// read reads a file into content, and reports whether it exists.
func (s Store) read(name string, content any) (bool, error) {
	file, err := s.Disk.Read(name)
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	if err == nil {
		err = decode(file, content)
	}
	if err != nil {
		return true, &DamagedError{s.Disk.Path(name), err}
	}
	return true, nil
}

func decode(file []byte, content any) error {
	var envelope struct {
		Format  int
		CRC32   uint32
		Content json.RawMessage
	}
	switch err := json.Unmarshal(file, &envelope); {
	case err != nil:
		return err
	case envelope.Format != format:
		return fmt.Errorf("it has format %d, and this agent reads format %d", envelope.Format, format)
	case envelope.CRC32 != crc32.ChecksumIEEE(envelope.Content):
		return errors.New("its checksum does not match")
	}
	return json.Unmarshal(envelope.Content, content)
}
