package services

import (
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/evidence"
)

func checkHostname(v *evidence.View, c configdb.Change) *evidence.Finding {
	if !c.Differs("hostname") {
		return nil
	}
	if text := v.ReadFile("etc/hostname"); strings.TrimSpace(text) != c.New["hostname"] {
		return evidence.Unknown("hostcfgd has not set the host name yet")
	}
	return nil
}

// serverInFile looks for a server in the file that hostcfgd renders for its daemon. Which file depends on the release.
func serverInFile(v *evidence.View, c configdb.Change, files ...string) *evidence.Finding {
	if c.New == nil {
		return nil
	}
	server := configdb.Part(c.Key, 1)
	for _, file := range files {
		text := v.ReadFile(file)
		for line := range strings.Lines(text) {
			words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n\"@[]", r) })
			if !strings.HasPrefix(line, "#") && slices.Contains(words, server) {
				return nil
			}
		}
	}
	return evidence.Unknown("hostcfgd has not put it in /%s yet", files[0])
}

func checkNTPServer(v *evidence.View, c configdb.Change) *evidence.Finding {
	return serverInFile(v, c, "etc/chrony/chrony.conf", "etc/ntpsec/ntp.conf", "etc/ntp.conf")
}

func checkSyslogServer(v *evidence.View, c configdb.Change) *evidence.Finding {
	return serverInFile(v, c, "etc/rsyslog.conf")
}
