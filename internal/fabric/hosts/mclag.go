package hosts

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/tree"
)

// mclagDomain is read from the document, since the model of a switch has no rows for it.
type mclagDomain struct {
	// pair has the addresses of its two switches, in the same order on both.
	pair []netip.Addr
	// ids are those of the LAGs that the two share.
	ids []int
}

func readMCLAG(own tree.Object) (domain mclagDomain) {
	if own.Get("mclag") == nil {
		return domain
	}
	for _, key := range []string{"source", "peer"} {
		text, _, _ := strings.Cut(tree.Word(own.Get("mclag", key)), "/")
		address, _ := netip.ParseAddr(strings.TrimSpace(text)) // the translation has checked it
		domain.pair = append(domain.pair, address)
	}
	slices.SortFunc(domain.pair, netip.Addr.Compare)
	for _, lag := range own.Entries("lags") {
		if tree.Word(lag.Get("mclag")) == "true" {
			id, _, _ := strings.Cut(strings.TrimSpace(tree.Word(lag.Get("id"))), ".") // a document may write 1.0
			domain.ids = append(domain.ids, number(id))
		}
	}
	return domain
}

// describe names a leaf's LAG within the whole fabric. It returns "" for none.
func (domain mclagDomain) describe(lag string, leaf *fabric.Device) string {
	switch {
	case lag == "":
		return ""
	case slices.Contains(domain.ids, number(strings.TrimPrefix(lag, configdb.LAGPrefix))):
		return fmt.Sprintf("%s of the MCLAG pair %s and %s", lag, domain.pair[0], domain.pair[1])
	}
	return lag + " of " + leaf.Name
}
