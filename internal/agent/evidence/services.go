package evidence

import (
	"os"
	"slices"
	"strings"

	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/configdb/redisdb"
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

// staticRoute never contradicts: a route whose next hop is down, or that a better one hides, is rightly absent.
func (v *view) staticRoute(c configdb.Change) *Finding {
	if c.New == nil {
		return nil
	}
	installed, wanted := v.row(redisdb.Appl, "ROUTE_TABLE:"+configdb.Part(c.Key, 2)), strings.Split(c.New["nexthop"], ",")
	if c.New["blackhole"] == "true" && installed["blackhole"] == "true" {
		return nil
	}
	if c.New["blackhole"] != "true" && slices.ContainsFunc(strings.Split(installed["nexthop"], ","), func(hop string) bool { return slices.Contains(wanted, hop) }) {
		return nil
	}
	return unknown("APPL_DB does not have the route; its next hop may be down")
}
