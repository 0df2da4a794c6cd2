package document

import (
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/ptp"
)

func (t *Translation) addPTP(fabric jsondoc.Value, facts *configdb.Facts) {
	t.PTP = ptp.Read(fabric.Get("ptp"), facts)
}
