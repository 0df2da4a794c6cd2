package inband

import "fmt"

const (
	etherPTP       = 0x88f7
	portPTPEvent   = 319
	portPTPGeneral = 320
)

// PTP describes an IEEE 1588 message.
type PTP struct {
	Version      string       `json:"version"`
	Message      string       `json:"message"`
	Domain       uint8        `json:"domain"`
	Sequence     uint16       `json:"sequence"`
	SourcePort   string       `json:"source-port"`
	TwoStep      bool         `json:"two-step"`
	CorrectionNS float64      `json:"correction-ns"`
	Timestamp    string       `json:"timestamp,omitempty"` // seconds, as text because a float cannot hold their nanoseconds
	Grandmaster  *Grandmaster `json:"grandmaster,omitempty"`
}

// Grandmaster is the clock that an Announce message offers.
type Grandmaster struct {
	Identity     string `json:"identity"`
	Priority1    uint8  `json:"priority1"`
	Priority2    uint8  `json:"priority2"`
	ClockClass   uint8  `json:"clock-class"`
	StepsRemoved uint16 `json:"steps-removed"`
}

// describePTP follows IEEE 1588-2019, 13.3 and 13.5.
func describePTP(b []byte) (*PTP, error) {
	const headerLen, announce = 34, 0xb
	if len(b) < headerLen {
		return nil, fmt.Errorf("a PTP message of %d bytes ends inside its header", len(b))
	}
	if version := b[1] & 0xf; version != 2 {
		return nil, fmt.Errorf("PTP version %d, want 2", version)
	}
	kind := b[0] & 0xf
	name := [16]string{
		"Sync", "Delay_Req", "Pdelay_Req", "Pdelay_Resp",
		8: "Follow_Up", "Delay_Resp", "Pdelay_Resp_Follow_Up", "Announce", "Signaling", "Management",
	}[kind]
	if name == "" {
		return nil, fmt.Errorf("reserved PTP message type %d", kind)
	}
	p := &PTP{
		Version: fmt.Sprintf("2.%d", b[1]>>4), Message: name, Domain: b[4], Sequence: be16(b[30:]), TwoStep: b[6]&2 != 0,
		SourcePort:   fmt.Sprintf("%s-%d", clockIdentity(b[20:]), be16(b[28:])),
		CorrectionNS: float64(int64(be64(b[8:]))) / (1 << 16),
	}
	if kind <= announce && len(b) >= 44 {
		p.Timestamp = fmt.Sprintf("%d.%09d", be64(b[headerLen:])>>16, be32(b[40:]))
	}
	if kind == announce && len(b) >= 64 {
		p.Grandmaster = &Grandmaster{Identity: clockIdentity(b[53:]), Priority1: b[47], Priority2: b[52], ClockClass: b[48], StepsRemoved: be16(b[61:])}
	}
	return p, nil
}

// clockIdentity spells an identity as linuxptp does.
func clockIdentity(b []byte) string { return fmt.Sprintf("%x.%x.%x", b[:3], b[3:5], b[5:8]) }
