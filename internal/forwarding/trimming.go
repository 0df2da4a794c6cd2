package forwarding

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/feature"
	"ucentral-agent/internal/jsondoc"
)

const trimmingRow, discardAction = "SWITCH_TRIMMING|GLOBAL", "packet_discard_action"

// TrimmingUnavailable says why this switch cannot trim, or returns "".
func TrimmingUnavailable(facts *configdb.Facts) string {
	if facts.Image.Model == nil || !facts.Image.Model.HasRow(trimmingRow) || !facts.Image.Model.HasField("BUFFER_PROFILE|any", discardAction) {
		return "this image does not model SWITCH_TRIMMING, which came with 202505"
	}
	if !capable(facts, "SWITCH_TRIMMING_CAPABLE") {
		return "the ASIC does not report SWITCH_TRIMMING_CAPABLE"
	}
	return ""
}

func translateTrimming(in feature.Input) []configdb.Rule {
	section, facts := in.Fabric.Get("trimming"), in.Facts
	if !section.Present() {
		return nil
	}
	db := configdb.Overlay(facts.DB, in.Earlier) // with the lossless rows in place
	section.Closed("select-ports", "queues", "size", "dscp", "queue")
	ports := configdb.WholeLAGs(facts.Ports.Select(section.Get("select-ports")))
	t := trimmer{section: section, db: db, queues: map[int]bool{}, bound: map[string][]string{}}
	for _, item := range section.Get("queues").Required().Items() {
		t.queues[int(item.Int(0, 7, 0))] = true
	}
	// A trimmed packet must keep its Ethernet, IP, UDP and transport headers.
	global := configdb.Fields{
		"size":       strconv.FormatInt(section.Get("size").Int(64, 4096, 256), 10),
		"dscp_value": strconv.FormatInt(section.Get("dscp").Required().Int(0, 63, 0), 10), "queue_index": "dynamic",
	}
	mode := "DYNAMIC"
	if at := section.Get("queue"); at.Present() {
		global["queue_index"], mode = strconv.FormatInt(at.Int(0, 7, 0), 10), "STATIC"
	}
	for _, port := range ports {
		t.checkQueues(db["PORT_QOS_MAP|"+port.Name], global, facts.Ports)
	}
	why := TrimmingUnavailable(facts)
	for list, value := range map[string]string{"DSCP": "DSCP_VALUE", "QUEUE": mode} {
		list = "SWITCH|PACKET_TRIMMING_" + list + "_RESOLUTION_MODE"
		if why == "" && len(unlisted(facts, list, value)) > 0 {
			why = "the ASIC's " + list + " lacks " + value
		}
	}
	if why != "" {
		section.Unsupported("%s", why)
		return nil
	}
	return append(t.rules(ports), configdb.Row(trimmingRow, global, configdb.From(section, "")))
}

// trimmer binds the chosen queues to copies of their buffer profiles that trim.
type trimmer struct {
	section jsondoc.Value
	db      configdb.DB
	queues  map[int]bool
	bound   map[string][]string // the keys to bind, by profile
	copies  configdb.DB
	aside   []string
}

// checkQueues checks, by one port's maps, the queues that are trimmed and the one that takes what is left.
func (t *trimmer) checkQueues(qos, global configdb.Fields, panel *configdb.Ports) {
	at, target := t.section.Get("queue"), global["queue_index"]
	if !at.Present() {
		class := t.db["DSCP_TO_TC_MAP|"+qos["dscp_to_tc_map"]][global["dscp_value"]]
		at, target = t.section.Get("dscp"), t.db["TC_TO_QUEUE_MAP|"+qos["tc_to_queue_map"]][class]
	}
	trimmed := func(queue string) bool {
		n, err := strconv.Atoi(queue)
		return err == nil && t.queues[n]
	}
	if at.Present() && trimmed(target) {
		panel.Object(at, "sends trimmed packets to queue %s, which is trimmed itself, and so is full by then", target)
	}
	for queue := range strings.SplitSeq(qos["pfc_enable"], ",") {
		if trimmed(queue) {
			panel.Object(t.section.Get("queues"), "queue %s is lossless on a selected port, where it pauses and never overflows; trim only lossy queues", queue)
		} else if queue != "" && queue == target && !t.section.Get("queue").Present() {
			panel.Object(at, "found %s, which sends trimmed packets to the lossless queue %s, where they can pause RoCE; choose another DSCP, or name a queue", at.Found(), queue)
		}
	}
}

func (t *trimmer) rules(ports []*configdb.Port) []configdb.Rule {
	t.copies = configdb.DB{}
	bindings := map[string][]string{}
	for _, key := range t.db.Keys("BUFFER_QUEUE") {
		bindings[configdb.Part(key, 1)] = append(bindings[configdb.Part(key, 1)], key)
	}
	var bare []string
	for _, port := range ports {
		found := 0
		for _, key := range bindings[port.Name] {
			found += t.rebind(key)
		}
		if found < len(t.queues) {
			bare = append(bare, port.Name)
		}
	}
	if len(bare) > 0 {
		t.section.Get("queues").Unsupported("%s: a queue with no buffer profile of its port's own cannot be trimmed", configdb.Brief(bare))
	}
	rules := []configdb.Rule{{Keys: t.aside, Aside: true, Origin: configdb.From(t.section, "a range of queues is split, since only some are trimmed")}}
	origin := configdb.From(t.section.Get("queues"), "a trimmed queue gets a copy of its buffer profile that trims in place of dropping")
	for _, key := range slices.Sorted(maps.Keys(t.copies)) {
		rules = append(rules, configdb.Row(key, t.copies[key], origin))
	}
	for _, profile := range slices.Sorted(maps.Keys(t.bound)) {
		rules = append(rules, configdb.Rule{Keys: t.bound[profile], Set: configdb.Fields{"profile": profile}, Origin: origin})
	}
	return rules
}

// rebind makes the chosen queues of one binding trim, and counts them.
func (t *trimmer) rebind(key string) (count int) {
	low, high := configdb.IndexRange(key)
	profile := t.db[key]["profile"]
	for queue := range t.queues {
		if low <= queue && queue <= high && t.db.Has("BUFFER_PROFILE|"+profile) {
			count++
		}
	}
	if count == 0 {
		return 0
	}
	if count <= high-low {
		t.aside = append(t.aside, key)
	}
	for first := low; first <= high; {
		last := first
		for last < high && last < 63 && t.queues[last+1] == t.queues[first] {
			last++
		}
		run, name := strconv.Itoa(first), profile
		if last > first {
			run += "-" + strconv.Itoa(last)
		}
		if t.queues[first] {
			name = t.copyOf(profile)
		}
		t.bound[name] = append(t.bound[name], configdb.Key("BUFFER_QUEUE", configdb.Part(key, 1), run))
		first = last + 1
		if last >= 63 {
			break
		}
	}
	return count
}

func (t *trimmer) copyOf(profile string) string {
	fields := maps.Clone(t.db["BUFFER_PROFILE|"+profile])
	if fields[discardAction] == "trim" {
		return profile
	}
	fields[discardAction] = "trim"
	t.copies["BUFFER_PROFILE|trim_"+profile] = fields
	return "trim_" + profile
}
