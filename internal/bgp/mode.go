package bgp

// The daemons that can configure FRR from CONFIG_DB, as Mode names them.
const (
	Bgpcfgd = "bgpcfgd"
	Frrcfgd = "frrcfgd"
)
