// Package ztp writes the files with which SONiC's zero-touch provisioning takes a new switch to a running agent.
package ztp

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"ucentral-agent/internal/fabric"
)

//go:embed install-agent
var script string

// The values go into a shell script and DHCP's configuration, so they hold nothing that either would act on.
var (
	URLForm    = regexp.MustCompile(`^https?://[\w.:\[\]-]+(/[\w./~%+-]*)?$`)
	ServerForm = regexp.MustCompile(`^[\w\[][\w.:\[\]-]{0,260}$`)
)

// defaultURL has a host name that the site's DNS can give to any web server.
const defaultURL = "http://ztp"

// Site is what the files need to know.
type Site struct {
	// URL is where a web server offers their folder.
	URL string
	// Server is the controller, as HOST[:PORT], or "" for switches that run without one.
	Server string
}

// Write writes ztp.json, its script and an example for the DHCP server into dir. It leaves the folder's other files.
func (s Site) Write(dir string, switches []*fabric.Device) error {
	s.URL = strings.TrimRight(cmp.Or(s.URL, defaultURL), "/")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "ztp.json"), s.sections(), 0o644),
		os.WriteFile(filepath.Join(dir, "install-agent"), []byte(strings.NewReplacer("@URL@", s.URL, "@SERVER@", s.Server).Replace(script)), 0o755),
		os.WriteFile(filepath.Join(dir, "dhcpd.conf"), s.dhcp(switches), 0o644),
	)
}

// sections follows sonic-ztp's ztp-engine.py. With config-fallback, ZTP ends by loading the config_db.json that the script has made.
func (s Site) sections() []byte {
	text, _ := json.MarshalIndent(map[string]any{"ztp": map[string]any{ // it holds only text
		"01-ucentral-agent":      map[string]any{"plugin": map[string]any{"url": s.URL + "/install-agent"}, "halt-on-failure": true},
		"config-fallback":        true,
		"restart-ztp-on-failure": true,
	}}, "", "  ")
	return append(text, '\n')
}

func (s Site) dhcp(switches []*fabric.Device) []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, `# For ISC's DHCP server: include this in dhcpd.conf, beside the subnet of the management network.
# Each MAC is the inventory's. On some platforms eth0 has another.
group {
  option bootfile-name "%s/ztp.json"; # option 67
`, s.URL)
	for _, d := range switches {
		fmt.Fprintf(&out, "  host %q { hardware ethernet %s; option host-name %[1]q;", d.Name, d.MAC)
		text, _, _ := strings.Cut(d.Address, "/")
		if address, _ := netip.ParseAddr(text); address.Is4() {
			fmt.Fprintf(&out, " fixed-address %s;", address)
		}
		out.WriteString(" }\n")
	}
	out.WriteString("}\n")
	return out.Bytes()
}
