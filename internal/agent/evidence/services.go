package evidence

import (
	"os"
	"slices"
	"strings"

	"ucentral-agent/internal/configdb"
)

// serverInFile looks for a server in the file that hostcfgd renders for its daemon. Which file depends on the release.
func (v *view) serverInFile(c configdb.Change, files ...string) *Finding {
	if c.New == nil {
		return nil
	}
	server := configdb.Part(c.Key, 1)
	for _, file := range files {
		text, _ := os.ReadFile(v.Host.Path(file))
		for line := range strings.Lines(string(text)) {
			words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n\"@[]", r) })
			if !strings.HasPrefix(line, "#") && slices.Contains(words, server) {
				return nil
			}
		}
	}
	return unknown("hostcfgd has not put it in /%s yet", files[0])
}

func (v *view) ntpServer(c configdb.Change) *Finding {
	return v.serverInFile(c, "etc/chrony/chrony.conf", "etc/ntpsec/ntp.conf", "etc/ntp.conf")
}

func (v *view) syslogServer(c configdb.Change) *Finding { return v.serverInFile(c, "etc/rsyslog.conf") }

func (v *view) snooping(c configdb.Change) *Finding {
	return unknownIf(c.New != nil, "no public table shows that the ASIC snoops")
}
