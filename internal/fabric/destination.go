package fabric

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
)

var domainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,252}$`)

// Destination returns where ssh finds a switch.
func (d *Device) Destination() (string, error) {
	text := cmp.Or(d.Address, d.Name)
	withLength, err := netip.ParsePrefix(text) // as NetBox exports it
	if err == nil {
		return withLength.Addr().String(), nil
	}
	address, err := netip.ParseAddr(text)
	isAddress := err == nil && address.Zone() == ""
	// ssh would take 192.0.2 for 192.0.0.2, and 192.0.2.010 for 192.0.2.8.
	isMistyped := strings.Contains(text, ".") && strings.Trim(text, "0123456789.") == ""
	if isAddress || domainName.MatchString(text) && !isMistyped {
		return text, nil
	}
	return "", fmt.Errorf("address %.80q: expected a host name or an IP address", text)
}
