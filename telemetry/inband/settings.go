// Package inband receives in-band network telemetry (INT) reports, decodes them without allocating,
// and aggregates them per hop, path and queue pair in fixed memory. It also describes packet captures.
package inband

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strings"
)

const (
	defaultIFAProtocol      = 253 // RFC 3692's experimental number
	defaultUtilisationScale = 100
	maxSources              = 256
)

// Settings is the `int` section of agent.yaml. Its zero value leaves the receiver off.
type Settings struct {
	// Listen is the UDP address for reports: "10.1.0.1:32766", or ":32766" for every address.
	Listen string `yaml:"listen,omitempty"`
	// Sources are the addresses and prefixes that may send reports.
	Sources []string `yaml:"sources,omitempty"`

	// UDPPort, DSCP and ProbeMarker mark INT after a TCP or UDP header. With none set, it is recognised by its shape.
	UDPPort     int    `yaml:"udp-port,omitempty"`
	DSCP        *int   `yaml:"dscp,omitempty"`
	DSCPMask    int    `yaml:"dscp-mask,omitempty"`
	ProbeMarker uint64 `yaml:"probe-marker,omitempty"`
	// IFAProtocol is the IP protocol number that marks IFA.
	IFAProtocol int `yaml:"ifa-protocol,omitempty"`
	// SourceOnlyWords is how much domain-specific data the INT source alone adds to a stack.
	SourceOnlyWords int `yaml:"source-only-words,omitempty"`

	// The specifications leave units and drop codes to the device.
	LatencyUnitNS        float64        `yaml:"latency-unit-ns,omitempty"`
	QueueUnitBytes       int            `yaml:"queue-unit-bytes,omitempty"`
	UtilisationFullScale float64        `yaml:"utilisation-full-scale,omitempty"`
	DropReasons          map[int]string `yaml:"drop-reasons,omitempty"`
}

// Enabled reports whether the settings ask for a receiver.
func (s Settings) Enabled() bool { return s.Listen != "" }

// WithDefaults returns the settings with the values that are in force where none is given.
func (s Settings) WithDefaults() Settings {
	s.IFAProtocol = cmp.Or(s.IFAProtocol, defaultIFAProtocol)
	s.LatencyUnitNS = cmp.Or(s.LatencyUnitNS, 1)
	s.QueueUnitBytes = cmp.Or(s.QueueUnitBytes, 1)
	s.UtilisationFullScale = cmp.Or(s.UtilisationFullScale, defaultUtilisationScale)
	if s.DSCP != nil {
		s.DSCPMask = cmp.Or(s.DSCPMask, 63)
	}
	return s
}

// Endpoints returns the address that valid settings listen on, which is zero for every address, and who may send to it.
func (s Settings) Endpoints() (listen netip.Addr, sources []netip.Prefix) {
	c, _ := s.check()
	return c.listen.Addr(), c.sources
}

// Validate lists every problem in the settings.
func (s Settings) Validate() error {
	_, err := s.check()
	return err
}

// config is Settings once checked.
type config struct {
	listen           netip.AddrPort // without an address: every address
	sources          []netip.Prefix
	decoder          decoder
	queueUnit        float64
	utilisationScale float64
	dropReasons      map[int]string
}

func (s Settings) check() (config, error) {
	s = s.WithDefaults()
	var problems []error
	refuse := func(key string, found any, wanted string) {
		problems = append(problems, fmt.Errorf("int.%s: found %v, want %s", key, found, wanted))
	}
	within := func(key string, value, highest float64) {
		if !(value >= 0 && value <= highest) { // written so that NaN fails too
			refuse(key, value, fmt.Sprintf("0 to %.0f", highest))
		}
	}
	within("udp-port", float64(s.UDPPort), math.MaxUint16)
	within("dscp-mask", float64(s.DSCPMask), 63)
	within("ifa-protocol", float64(s.IFAProtocol), math.MaxUint8)
	within("source-only-words", float64(s.SourceOnlyWords), 252)
	within("latency-unit-ns", s.LatencyUnitNS, 1e6)
	within("queue-unit-bytes", float64(s.QueueUnitBytes), 1<<20)
	within("utilisation-full-scale", s.UtilisationFullScale, math.MaxUint32)
	for code := range s.DropReasons {
		within("drop-reasons", float64(code), math.MaxUint8)
	}
	if s.UDPPort == portRoCE {
		refuse("udp-port", s.UDPPort, "a port other than RoCEv2's")
	}
	if s.IFAProtocol == protocolTCP || s.IFAProtocol == protocolUDP || s.IFAProtocol == protocolGRE {
		refuse("ifa-protocol", s.IFAProtocol, "a number other than TCP's, UDP's and GRE's")
	}

	c := config{
		queueUnit:        float64(s.QueueUnitBytes),
		utilisationScale: s.UtilisationFullScale,
		dropReasons:      s.DropReasons,
		decoder: decoder{
			udpPort:         uint16(s.UDPPort),
			probeMarker:     s.ProbeMarker,
			byShape:         s.UDPPort == 0 && s.DSCP == nil && s.ProbeMarker == 0,
			ifaProtocol:     uint8(s.IFAProtocol),
			sourceOnlyBytes: 4 * s.SourceOnlyWords,
			latencyUnit:     s.LatencyUnitNS,
		},
	}
	if s.DSCP != nil {
		within("dscp", float64(*s.DSCP), 63)
		c.decoder.dscpMask = uint8(s.DSCPMask)
		c.decoder.dscp = uint8(*s.DSCP) & c.decoder.dscpMask
	} else if s.DSCPMask != 0 {
		refuse("dscp", "nothing", "the value that dscp-mask applies to")
	}

	if s.Enabled() {
		var err error
		c.listen, err = parseListen(s.Listen)
		if err != nil {
			refuse("listen", fmt.Sprintf("%q", s.Listen), `an IP address and port, such as "10.1.0.1:32766" or ":32766"`)
		}
		if len(s.Sources) == 0 {
			refuse("sources", "nothing", `the prefixes that may send reports, such as ["10.1.0.0/24"]`)
		}
	}
	if len(s.Sources) > maxSources {
		refuse("sources", len(s.Sources), fmt.Sprintf("at most %d prefixes", maxSources))
	}
	for i, text := range s.Sources {
		prefix, err := parseSource(strings.TrimSpace(text))
		if err != nil {
			refuse(fmt.Sprintf("sources[%d]", i), fmt.Sprintf("%q", text), "an IP address or prefix")
		}
		c.sources = append(c.sources, prefix)
	}
	return c, errors.Join(problems...)
}

func parseListen(text string) (netip.AddrPort, error) {
	if !strings.HasPrefix(text, ":") {
		return netip.ParseAddrPort(text)
	}
	parsed, err := netip.ParseAddrPort("0.0.0.0" + text)
	return netip.AddrPortFrom(netip.Addr{}, parsed.Port()), err
}

func parseSource(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Unmap().Prefix(address.Unmap().BitLen())
	}
	return netip.ParsePrefix(text)
}
