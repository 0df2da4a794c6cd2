package hosts

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"
)

// scriptName is also that of the unit.
const scriptName = "ucentral-roce"

//go:embed ucentral-roce
var scriptText string

// script puts a server's values between the two marks. The sheets and the intent admit no name that has a quote or a space.
func (p *Plan) script(s *server) []byte {
	before, rest, _ := strings.Cut(scriptText, "# Values begin.\n")
	_, after, _ := strings.Cut(rest, "# Values end.\n")
	text := fmt.Appendf(nil, "%s%sserver='%s'\nkind='%s'\n", before, heading(s.Name), s.Name, s.kind())
	text = fmt.Appendf(text, "dscp=%d\ntos=%d\ncnp_dscp=%d\nmtu=%d\n", p.DSCP, p.ToS, p.CNPDSCP, p.MTU)
	text = fmt.Appendf(text, "nccl=('%s')\nlinks=(\n", strings.Join(p.ncclSettings(s), "' '"))
	for _, l := range s.links {
		metres := 0
		for _, n := range l.nics {
			metres = max(metres, n.Metres)
		}
		text = fmt.Appendf(text, "  '%s %s %s %d %d %d %t %s'\n", l.name, l.prefix(), l.gateway.Addr(),
			l.classes.of[p.DSCP], l.classes.of[p.CNPDSCP], metres, s.sharesSubnet(l), strings.Join(l.nicNames(), " "))
	}
	return append(text, ")\n"+after...)
}

// unitText has no RemainAfterExit, so that a NIC which comes back after its driver's reload starts it again.
const unitText = `[Unit]
Description=Set the NICs' RoCE classes to match the switches
Wants=network-online.target modprobe@rdma_cm.service
After=network-online.target modprobe@rdma_cm.service sys-kernel-config.mount
Before=slurmd.service kubelet.service

[Service]
Type=oneshot
ExecStart=/usr/local/sbin/` + scriptName + ` apply --wait
TimeoutStartSec=5min

[Install]
WantedBy=multi-user.target
`

func (s *server) unit() []byte {
	text := []byte(heading(s.Name) + unitText)
	for _, l := range s.links {
		for _, n := range l.nics {
			text = fmt.Appendf(text, "WantedBy=%s.device\n", unit.UnitNamePathEscape("/sys/subsystem/net/devices/"+n.name))
		}
	}
	return text
}
