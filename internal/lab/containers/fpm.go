package containers

import (
	"encoding/binary"
	"io"
	"net"

	"golang.org/x/sys/unix"
)

const (
	fpmsyncdAddress = "127.0.0.1:2620"
	fpmRelayPort    = "2621"
	fpmHeaderSize   = 4
	// tableOffset is where a route message has rtm_table.
	tableOffset = unix.SizeofNlMsghdr + 4
)

// relayFPM passes zebra's routes on to fpmsyncd until the listener closes.
//
// SONiC patches zebra to send a VRF's index where netlink has the table, and fpmsyncd drops any other route.
// The lab's FRR is unpatched, so the relay writes the default VRF's 0 over the main table's number.
func relayFPM(listener net.Listener) {
	for {
		zebra, err := listener.Accept()
		if err != nil {
			return
		}
		fpmsyncd, err := net.Dial("tcp", fpmsyncdAddress)
		if err == nil {
			go func() {
				_, _ = io.Copy(zebra, fpmsyncd)
				_ = zebra.Close()
			}()
			copyFrames(fpmsyncd, zebra)
			_ = fpmsyncd.Close()
		}
		_ = zebra.Close() // it connects again
	}
}

func copyFrames(to io.Writer, from io.Reader) {
	frame := make([]byte, 1<<16)
	for {
		if _, err := io.ReadFull(from, frame[:fpmHeaderSize]); err != nil {
			return
		}
		size := max(int(binary.BigEndian.Uint16(frame[2:])), fpmHeaderSize)
		if _, err := io.ReadFull(from, frame[fpmHeaderSize:size]); err != nil {
			return
		}
		clearMainTable(frame[fpmHeaderSize:size])
		if _, err := to.Write(frame[:size]); err != nil {
			return
		}
	}
}

func clearMainTable(messages []byte) {
	for len(messages) > tableOffset {
		size, kind := int(binary.NativeEndian.Uint32(messages)), binary.NativeEndian.Uint16(messages[4:])
		if size <= tableOffset || size > len(messages) {
			return
		}
		if (kind == unix.RTM_NEWROUTE || kind == unix.RTM_DELROUTE) && messages[tableOffset] == unix.RT_TABLE_MAIN {
			messages[tableOffset] = 0
		}
		messages = messages[size:]
	}
}
