package fabric

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	maxASN     = 1<<32 - 2
	maxVLAN    = 4050 // the gateway's schema stops here
	widestRail = 16   // prefix length
)

var (
	// No name starts with a character that makes a spreadsheet run it, or holds one that a path or a selector acts on.
	hostName     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`)
	portName     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_./:()-]{0,47}$`)
	breakoutMode = regexp.MustCompile(`^\d{1,2}x[\d.]{1,5}G[\dGx.,+()\[\]]{0,60}$`)
	wholeNumber  = regexp.MustCompile(`^\d+(\.0|(\.\d+)?[eE]\+?\d+)?$`)
)

// IsHostName reports whether a sheet can call a device so.
func IsHostName(text string) bool { return hostName.MatchString(text) }

// IsPortName reports whether a sheet can call a port so.
func IsPortName(text string) bool { return portName.MatchString(text) }

func parseHost(text string) (string, error) {
	if !hostName.MatchString(text) {
		return "", errors.New("expected 1 to 63 ASCII letters, digits, _, . or -, starting with a letter or digit")
	}
	return strings.Clone(text), nil // or it would keep its whole row in memory
}

func parsePort(text string) (string, error) {
	if !portName.MatchString(text) {
		return "", errors.New("expected one port's name, such as Ethernet0, etp1 or nic1, of up to 48 ASCII characters without spaces")
	}
	return strings.Clone(text), nil
}

// parseBreakout takes a mode as platform.json spells it. Whether the platform has it, only the switch knows.
func parseBreakout(text string) (string, error) {
	mode := strings.NewReplacer(" ", "", "X", "x", "×", "x").Replace(strings.ToUpper(text))
	if !breakoutMode.MatchString(mode) {
		return "", errors.New("expected a breakout mode such as 2x400G or 4x100G[50G]")
	}
	return mode, nil
}

// podName gives Pod 01, 1.0 and 1 one spelling.
func podName(text string) string {
	name := strings.TrimLeft(strings.TrimPrefix(strings.ToLower(text), "pod"), " -_")
	if number, err := whole("pod", 0, 999_999)(name); err == nil {
		return strconv.FormatInt(number, 10)
	}
	return strings.Clone(name)
}

// fitsBreakout reports whether a mode has legs of some speed. Each speed in it counts, such as both in 4x100G[50G].
func fitsBreakout(mode string, speed int) bool {
	return mode == "" || speed == 0 || slices.Contains(legSpeed.FindAllString(mode, -1), gigabits(speed))
}

var legSpeed = regexp.MustCompile(`[\d.]+G`)

// ParseMAC takes a MAC with colons, dashes, dots or nothing between its digits.
func ParseMAC(text string) (net.HardwareAddr, error) {
	groups := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(":-. ", r) })
	for i, group := range groups {
		if len(groups) == 6 && len(group) == 1 {
			groups[i] = "0" + group
		}
	}
	mac, err := hex.DecodeString(strings.Join(groups, ""))
	if err != nil || len(mac) != 6 {
		return nil, errors.New("expected 12 hex digits, such as 02:00:00:00:00:01 (without the colons, a spreadsheet may turn them into a number)")
	}
	return mac, nil
}

// whole returns a parser of whole numbers that may follow a word, as in AS65000.
func whole(word string, least, most int64) func(string) (int64, error) {
	return func(text string) (int64, error) {
		if rest, found := strings.CutPrefix(strings.ToLower(text), word); found {
			text = strings.TrimLeft(rest, " -")
		}
		if !twoReadings.MatchString(text) {
			text = ungroup(text)
		}
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || !wholeNumber.MatchString(text) || n != math.Trunc(n) || n < float64(least) || n > float64(most) {
			return 0, fmt.Errorf("expected a whole number from %d to %d, without separators", least, most)
		}
		// A narrow column shows 4200000001 as 4.2E+09, and is saved so.
		mantissa, _, scientific := strings.Cut(strings.ToLower(text), "e")
		if scientific && n >= 1e6 && len(bare(mantissa)) < len(strconv.FormatInt(int64(n), 10)) {
			return 0, errors.New("the spreadsheet may have rounded it; format the column as text")
		}
		return int64(n), nil
	}
}

func parseASN(text string) (int64, error) {
	if strings.HasSuffix(text, ".0") && len(text) < len("10000.0") {
		return 0, errors.New("expected a plain number, since this could be asdot notation")
	}
	return whole("as", 1, maxASN)(text)
}

func parseLoopback(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(strings.TrimSuffix(text, "/32") + "/32")
	if err != nil || !prefix.Addr().Is4() || !prefix.Addr().IsGlobalUnicast() {
		return prefix, errors.New("expected one IPv4 unicast address, such as 10.1.0.1/32")
	}
	return prefix, nil
}

func parseGateway(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	if err != nil || !prefix.Addr().Is4() || !prefix.Addr().IsGlobalUnicast() || prefix.Bits() < widestRail || prefix.Bits() > 30 {
		return prefix, fmt.Errorf("expected the leaf's IPv4 address with a length of %d to 30, such as 10.10.1.1/25", widestRail)
	}
	if first, last := span(prefix); number(prefix.Addr()) == first || number(prefix.Addr()) == last {
		return prefix, fmt.Errorf("that is the subnet's own or broadcast address; expected the leaf's, such as %s/%d", address(first+1), prefix.Bits())
	}
	return prefix, nil
}

func number(addr netip.Addr) int64 {
	b := addr.As4()
	return int64(b[0])<<24 | int64(b[1])<<16 | int64(b[2])<<8 | int64(b[3])
}

func address(n int64) netip.Addr {
	return netip.AddrFrom4([4]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)})
}

// span returns the first and last address of an IPv4 subnet.
func span(prefix netip.Prefix) (first, last int64) {
	first = number(prefix.Masked().Addr())
	return first, first + 1<<(32-prefix.Bits()) - 1
}

// remembering parses each distinct text once: a million cables have few speeds, lengths and port names.
func remembering[T any](parse func(string) (T, error)) func(string) (T, error) {
	known := map[string]T{}
	return func(text string) (T, error) {
		if value, ok := known[text]; ok {
			return value, nil
		}
		value, err := parse(text)
		if err == nil {
			known[strings.Clone(text)] = value
		}
		return value, err
	}
}
