package linuxptp

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"time"

	"ucentral-agent/internal/sonic"
	"ucentral-agent/ptp"
)

// The layouts are those of IEEE 1588-2008 clause 15, and of linuxptp's tlv.h for the ids from 0xC000.
const (
	defaultDataSet = 0x2000
	currentDataSet = 0x2001
	parentDataSet  = 0x2002
	timeStatus     = 0xC000
	portProperties = 0xC004
	portStatistics = 0xC005

	managementMessage, managementControl = 0x0D, 0x04
	actionResponse                       = 2
	managementTLV                        = 1
	everyPort                            = 0xFFFF
)

// answerPatience is how long ptp4l may take over one question.
const answerPatience = 2 * time.Second

type identity [8]byte

// String is the form that pmc and ptp4l's log use.
func (id identity) String() string { return fmt.Sprintf("%x.%x.%x", id[:3], id[3:5], id[5:]) }

type portIdentity struct {
	Clock  identity
	Number uint16
}

// envelope is a management message up to its data.
type envelope struct {
	Type, Version uint8
	Length        uint16
	Domain        uint8
	_             [15]byte // flags and correction
	Source        portIdentity
	Sequence      uint16
	Control       uint8
	Interval      int8
	Target        portIdentity
	_             [2]byte // no boundary hops: the question stays in this clock
	Action        uint8
	_             byte
	TLV, Size, ID uint16
}

// Reading is what ptp4l says of itself.
type Reading struct {
	Identity string
	// Grandmaster is the clock's own identity, or an old one, unless a port follows.
	Grandmaster      string
	GrandmasterClass int
	Steps            int
	// Offset and PathDelay are in nanoseconds. The delay is 0 until it has been measured.
	Offset, PathDelay float64
	// LastSync is the arrival of the latest Sync, by ptp4l's own clock, or 0.
	LastSync int64
	Ports    []Port
	// HeardNothing says that no port has received a PTP message since ptp4l started.
	HeardNothing bool
}

// Port is one port of a Reading.
type Port struct{ Name, State, Timestamping string }

// Read asks the running ptp4l, which answers only in its own domain.
func Read(ctx context.Context, host sonic.Host, domain uint8) (Reading, error) {
	// An abstract address leaves no file behind, and a connected socket hears ptp4l alone.
	conn, err := net.DialUnix("unixgram", &net.UnixAddr{Name: "@ucentral-" + rand.Text()}, &net.UnixAddr{Name: host.Path(SocketPath)})
	if err != nil {
		return Reading{}, fmt.Errorf("ptp4l is not running: %w", cause(err))
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	reading, err := (&session{conn: conn, domain: domain}).read()
	if err != nil {
		return Reading{}, fmt.Errorf("ptp4l does not answer: %w", err)
	}
	return reading, nil
}

type session struct {
	conn     net.Conn
	domain   uint8
	sequence uint16
	buffer   [512]byte
}

func (s *session) read() (Reading, error) {
	var own struct {
		_     [2]byte
		Ports uint16
		_     [6]byte // priorities and quality
		Clock identity
	}
	var current struct {
		Steps         uint16
		Offset, Delay int64 // in 2^-16 ns
	}
	var parent struct {
		_           [19]byte // the parent's port and statistics, and priority1
		Class       uint8
		_           [4]byte
		Grandmaster identity
	}
	var status struct{ Offset, Ingress int64 }
	for id, into := range map[uint16]any{defaultDataSet: &own, currentDataSet: &current, parentDataSet: &parent, timeStatus: &status} {
		data, err := s.ask(id, everyPort)
		if err == nil {
			_, err = binary.Decode(data, binary.BigEndian, into)
		}
		if err != nil {
			return Reading{}, err
		}
	}
	reading := Reading{
		Identity: own.Clock.String(), Grandmaster: parent.Grandmaster.String(), GrandmasterClass: int(parent.Class), Steps: int(current.Steps),
		Offset: float64(current.Offset) / (1 << 16), PathDelay: float64(current.Delay) / (1 << 16), LastSync: status.Ingress,
	}
	// One port at a time: ptp4l blocks on a reader that falls behind, and would stop keeping time.
	for number := range own.Ports {
		data, err := s.ask(portProperties, number+1)
		if err != nil {
			return Reading{}, err
		}
		port, err := decodePort(data)
		if err != nil {
			return Reading{}, err
		}
		reading.Ports = append(reading.Ports, port)
	}
	if reading.LastSync != 0 {
		return reading, nil
	}
	heard, err := s.heardAny(own.Ports)
	reading.HeardNothing = !heard
	return reading, err
}

func (s *session) heardAny(ports uint16) (bool, error) {
	for number := range ports {
		var statistics struct {
			_        portIdentity
			Received [16]uint64 // by type of message
		}
		data, err := s.ask(portStatistics, number+1)
		if err == nil {
			_, err = binary.Decode(data, binary.LittleEndian, &statistics)
		}
		if err != nil || statistics.Received != [16]uint64{} {
			return err == nil, err
		}
	}
	return false, nil
}

func (s *session) ask(id, port uint16) ([]byte, error) {
	s.sequence++
	question := envelope{
		Type: managementMessage, Version: 2, Length: uint16(binary.Size(envelope{})), Domain: s.domain, Sequence: s.sequence,
		Control: managementControl, Interval: 0x7F, TLV: managementTLV, Size: 2, ID: id,
		Target: portIdentity{identity{0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF}, port},
	}
	_ = s.conn.SetDeadline(time.Now().Add(answerPatience))
	if err := binary.Write(s.conn, binary.BigEndian, question); err != nil {
		return nil, cause(err)
	}
	for {
		n, err := s.conn.Read(s.buffer[:])
		if err != nil {
			return nil, cause(err)
		}
		// ptp4l also hands its latest caller the management messages that pass through it.
		if data, answers := decodeAnswer(s.buffer[:n], question); answers {
			return data, nil
		}
	}
}

// cause drops the socket's random name, which would make each error news.
func cause(err error) error {
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return failed.Err
	}
	return err
}

func decodeAnswer(message []byte, question envelope) (data []byte, answers bool) {
	var e envelope
	n, err := binary.Decode(message, binary.BigEndian, &e)
	size := int(e.Size) - 2 // it counts the id
	if err != nil || e.Type&0x0F != managementMessage || e.Action&0x0F != actionResponse || e.Target != question.Source ||
		e.Sequence != question.Sequence || e.TLV != managementTLV || e.ID != question.ID || size < 0 || size > len(message)-n {
		return nil, false
	}
	return message[n : n+size], true
}

func decodePort(data []byte) (Port, error) {
	var head struct {
		_                               portIdentity
		State, Timestamping, NameLength uint8
	}
	states := []string{"INITIALIZING", Faulty, "DISABLED", "LISTENING", "PRE_MASTER", Master, "PASSIVE", Uncalibrated, Slave, Master}
	n, err := binary.Decode(data, binary.BigEndian, &head)
	if err != nil || int(head.NameLength) > len(data)-n || head.State < 1 || int(head.State) > len(states) {
		return Port{}, fmt.Errorf("cannot read a port's properties from %.32x", data)
	}
	port := Port{Name: string(data[n : n+int(head.NameLength)]), State: states[head.State-1], Timestamping: ptp.Hardware}
	if head.Timestamping == 0 {
		port.Timestamping = ptp.Software
	}
	return port, nil
}

// The port states that the agent tells apart, as IEEE 1588-2008 and pmc name them.
const (
	Faulty       = "FAULTY"
	Master       = "MASTER"
	Uncalibrated = "UNCALIBRATED"
	Slave        = "SLAVE"
)
