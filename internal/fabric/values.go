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
	maxMetres  = 120_000
	widestRail = 16 // prefix length
)

var (
	// No name starts with a character that makes a spreadsheet run it, or holds one that a path or a selector acts on.
	hostName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`)
	portName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_./:()-]{0,47}$`)
	// Three digits after a point or a comma could be thousands.
	quantity    = regexp.MustCompile(`^(\d{1,7}(?:[.,]\d{1,2})?)[\s\p{Zs}]*([a-z/]*)$`)
	wholeNumber = regexp.MustCompile(`^\d+(\.0|(\.\d+)?[eE]\+?\d+)?$`)
)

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

func parseRole(text string) (string, error) {
	if role := strings.ToLower(text); role == Leaf || role == Spine {
		return role, nil
	}
	return "", errors.New("expected leaf or spine; servers are not listed in the inventory")
}

func parseMAC(text string) (net.HardwareAddr, error) {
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
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || !wholeNumber.MatchString(text) || n != math.Trunc(n) || n < float64(least) || n > float64(most) {
			return 0, fmt.Errorf("expected a whole number from %d to %d, without separators", least, most)
		}
		// A narrow column shows 4200000001 as 4.2E+09, and is saved so.
		if strings.ContainsAny(text, "eE") && n >= 1e6 {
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

func parseQuantity(text string) (amount float64, unit string) {
	match := quantity.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return 0, ""
	}
	amount, _ = strconv.ParseFloat(strings.Replace(match[1], ",", ".", 1), 64) // the pattern admits only numbers
	return amount, match[2]
}

// ParseSpeed returns a port speed in Mb/s.
func ParseSpeed(text string) (int, error) {
	amount, unit := parseQuantity(text)
	factor := 0.0
	if slices.Contains([]string{"", "b", "e", "be", "bps", "b/s", "bit", "bit/s"}, unit[min(1, len(unit)):]) {
		factor = map[string]float64{"": 1, "m": 1, "g": 1e3, "t": 1e6}[unit[:min(1, len(unit))]]
	}
	// No Ethernet speed is another one's thousandfold, so a bare number has only one reading.
	speeds := []float64{10e3, 20e3, 25e3, 40e3, 50e3, 100e3, 200e3, 400e3, 800e3, 1600e3}
	if unit == "" && !slices.Contains(speeds, amount) {
		factor = 1e3
	}
	if speed := math.Round(amount * factor); slices.Contains(speeds, speed) {
		return int(speed), nil
	}
	return 0, errors.New("expected an Ethernet speed from 10G to 1600G, such as 400G or 400000")
}

// ParseLength returns a cable's length in metres. It rounds up, since too much headroom is the safe error.
func ParseLength(text string) (int, error) {
	amount, unit := parseQuantity(text)
	factor := map[string]float64{"": 1, "m": 1, "meter": 1, "meters": 1, "metre": 1, "metres": 1, "cm": 0.01, "km": 1000, "ft": 0.3048}[unit]
	metres := math.Ceil(math.Round(amount*factor*1000) / 1000)
	if metres < 1 || metres > maxMetres {
		return 0, fmt.Errorf("expected a length above 0 and up to %d m, such as 5m or 2.5m, without thousands separators", maxMetres)
	}
	return int(metres), nil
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
