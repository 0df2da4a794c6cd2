package ports

import (
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

// faults gathers the ports that have the same problem with the same setting, so that one cause makes one message.
type faults []*fault

type fault struct {
	at     jsondoc.Value
	record func(at jsondoc.Value, format string, args ...any)
	// text has %s where the ports' names go.
	text  string
	ports []string
}

func (all *faults) add(port *configdb.Port, at jsondoc.Value, record func(jsondoc.Value, string, ...any), text string) {
	for _, f := range *all {
		if f.at == at && f.text == text {
			f.ports = append(f.ports, port.Name)
			return
		}
	}
	*all = append(*all, &fault{at, record, text, []string{port.Name}})
}

func (all faults) report() {
	for _, f := range all {
		f.record(f.at, "%s", strings.Replace(f.text, "%s", configdb.Brief(f.ports), 1))
	}
}
