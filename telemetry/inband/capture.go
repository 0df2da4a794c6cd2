package inband

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"
)

const (
	maxCapturedPacket = 256 << 10 // tcpdump's default snapshot length
	maxCaptureBlock   = 4 * maxCapturedPacket
	// pcapgo keeps every interface of a section, with its options.
	maxInterfaces     = 4096
	maxInterfaceBytes = 1 << 20
	pcapngMagic       = "\n\r\r\n"
)

// ErrNotCapture means that a file does not begin as a capture does.
var ErrNotCapture = errors.New("not a pcap or pcapng file")

// DescribeCapture yields a description of each packet in a pcap or pcapng file, holding one at a time.
// A packet that does not decode says so in its Error; a damaged file ends the sequence with an error.
// The settings say what marks INT, and may be zero.
func DescribeCapture(file io.Reader, settings Settings) iter.Seq2[Packet, error] {
	return func(yield func(Packet, error) bool) {
		c, err := settings.check()
		if err != nil {
			yield(Packet{}, err)
			return
		}
		read, err := openCapture(bufio.NewReader(file))
		if err != nil {
			yield(Packet{}, fmt.Errorf("%w: %w", ErrNotCapture, err))
			return
		}
		d := describer{decoder: c.decoder, reportPorts: map[uint16]bool{c.listen.Port(): settings.Enabled()}}
		for number := 1; ; number++ {
			f, err := read()
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				yield(Packet{}, fmt.Errorf("the capture is damaged at packet %d: %w", number, err))
				return
			}
			if !yield(d.describe(number, f), nil) {
				return
			}
		}
	}
}

type frame struct {
	data []byte
	info gopacket.CaptureInfo
	link layers.LinkType
}

// openCapture returns a function that reads the next frame, or io.EOF at a clean end.
func openCapture(file *bufio.Reader) (read func() (frame, error), err error) {
	defer survive(&err)
	if magic, _ := file.Peek(4); string(magic) == pcapngMagic {
		blocks := &checkedBlocks{file: file}
		reader, err := pcapgo.NewNgReader(blocks, pcapgo.NgReaderOptions{WantMixedLinkType: true})
		return func() (f frame, err error) {
			defer survive(&err)
			f.data, f.info, err = reader.ReadPacketData()
			if err == nil {
				f.link = f.info.AncillaryData[0].(layers.LinkType)
			}
			return f, err
		}, err
	}
	reader, err := pcapgo.NewReader(file)
	if err != nil {
		return nil, err
	}
	reader.SetSnaplen(maxCapturedPacket)
	return func() (frame, error) {
		data, info, err := reader.ReadPacketData()
		if errors.Is(err, io.EOF) && info.CaptureLength > 0 {
			err = io.ErrUnexpectedEOF
		}
		return frame{data, info, reader.LinkType()}, err
	}, nil
}

// survive turns a panic into an error: pcapgo indexes and divides by what a file claims.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("impossible block: %v", cause)
	}
}

// checkedBlocks passes on only whole pcapng blocks of a sane size. By itself pcapgo allocates whatever length
// a packet claims, and takes a cut file for a finished one.
type checkedBlocks struct {
	file  *bufio.Reader
	order binary.ByteOrder
	block bytes.Buffer
	// These count within a section.
	interfaces, interfaceBytes uint32
}

func (c *checkedBlocks) Read(into []byte) (int, error) {
	if c.block.Len() == 0 {
		if err := c.load(); err != nil {
			c.block.Reset()
			return 0, err
		}
	}
	return c.block.Read(into)
}

func (c *checkedBlocks) load() error {
	const interfaceBlock, obsoletePacket, simplePacket, enhancedPacket = 1, 2, 3, 6
	head, err := c.file.Peek(12)
	if len(head) == 0 {
		return err
	}
	if err != nil {
		return io.ErrUnexpectedEOF
	}
	if string(head[:4]) == pcapngMagic {
		c.interfaces, c.interfaceBytes = 0, 0
		c.order = binary.LittleEndian
		if head[8] == 0x1a {
			c.order = binary.BigEndian
		}
	}
	kind, length := c.order.Uint32(head), c.order.Uint32(head[4:])
	if length < 12 || length > maxCaptureBlock {
		return fmt.Errorf("a block of %d bytes, want 12 to %d", length, maxCaptureBlock)
	}
	if kind == interfaceBlock {
		c.interfaces++
		c.interfaceBytes += length
	}
	if c.interfaces > maxInterfaces || c.interfaceBytes > maxInterfaceBytes {
		return fmt.Errorf("its interfaces pass the limit of %d, or of %d MiB together", maxInterfaces, maxInterfaceBytes>>20)
	}
	if _, err := io.CopyN(&c.block, c.file, int64(length)); err != nil {
		return io.ErrUnexpectedEOF
	}
	block := c.block.Bytes()
	switch {
	case kind == simplePacket && c.order.Uint32(block[8:]) > maxCapturedPacket,
		(kind == enhancedPacket || kind == obsoletePacket) && (length < 32 || c.order.Uint32(block[20:]) > length-32):
		return errors.New("a packet longer than its block")
	}
	return nil
}
