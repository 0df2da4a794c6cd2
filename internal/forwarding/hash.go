// Package forwarding translates how the ASIC picks a link and what it does with a full queue: hashing, pinning and trimming.
package forwarding

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

const (
	hashRow   = "SWITCH_HASH|GLOBAL"
	fieldList = "HASH|NATIVE_HASH_FIELD_LIST"
	queuePair = "RDMA_BTH_DEST_QP"
	fiveTuple = "SRC_IP,DST_IP,IP_PROTOCOL,L4_SRC_PORT,L4_DST_PORT"
)

// The choices of sonic-hash.yang, as the document spells them.
var (
	hashFields = strings.Fields(`in-port dst-mac src-mac ethertype vlan-id ip-protocol dst-ip src-ip l4-dst-port l4-src-port inner-dst-mac
		inner-src-mac inner-ethertype inner-ip-protocol inner-dst-ip inner-src-ip inner-l4-dst-port inner-l4-src-port ipv6-flow-label`)
	hashAlgorithms = strings.Fields("crc xor random crc-32lo crc-32hi crc-ccitt crc-xor")
)

// sonicName returns the choice that a value names, in either spelling, as SONiC spells it.
func sonicName(v jsondoc.Value, choices []string) string {
	choice := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(v.Text(64, ""))), "_", "-")
	if !slices.Contains(choices, choice) {
		choice = v.OneOf("", choices...)
	}
	return strings.ToUpper(strings.ReplaceAll(choice, "-", "_"))
}

// capable reports whether the ASIC says that it can do something. With no STATE_DB to ask, the models decide.
func capable(facts *configdb.Facts, what string) bool {
	return facts.State == nil || facts.State[configdb.SwitchCapability][what] == "true"
}

// unlisted returns those of the comma-separated values that a capability's list lacks. An ASIC that gives no list takes any.
func unlisted(facts *configdb.Facts, list, values string) []string {
	listed := facts.State[configdb.SwitchCapability][list]
	if listed == "" || listed == "N/A" {
		return nil
	}
	return slices.DeleteFunc(strings.Split(values, ","), func(value string) bool { return slices.Contains(strings.Split(listed, ","), value) })
}

// HashUnavailable says why this switch's ECMP hash cannot be set, or returns "".
func HashUnavailable(facts *configdb.Facts) string {
	return hashSetting{"ecmp_hash@", "ECMP_HASH_CAPABLE", fieldList}.obstacle(fiveTuple, facts)
}

// hashSetting is a field of the row, with the capabilities that say whether it can be set, and to what.
type hashSetting struct{ field, capability, list string }

func (s hashSetting) obstacle(value string, facts *configdb.Facts) string {
	switch lacking := unlisted(facts, s.list, value); {
	case !facts.Image.Model.HasField(hashRow, s.field):
		return "this image does not model SWITCH_HASH " + strings.TrimSuffix(s.field, "@")
	case !capable(facts, s.capability):
		return "the ASIC does not report " + s.capability
	case len(lacking) > 0:
		return "the ASIC's " + s.list + " lacks " + strings.Join(lacking, ", ")
	}
	return ""
}

// hashing gathers the row.
type hashing struct {
	facts *configdb.Facts
	row   configdb.Fields
	// served says that something asked for can be set, and refused that something cannot.
	served, refused bool
}

// Hash translates fabric.hash. sessions are the ports that lead to the other tier.
func Hash(section jsondoc.Value, sessions []*configdb.Port, facts *configdb.Facts) []configdb.Rule {
	if !section.Present() {
		return nil
	}
	section.Closed("ecmp", "lag", "device-type", "peer-device-type")
	h := hashing{facts: facts, row: configdb.Fields{}}
	h.read("ecmp", section.Get("ecmp"))
	h.read("lag", section.Get("lag"))
	rules := seed(section, sessions, facts)
	if h.served && !h.refused {
		rules = append(rules, configdb.Row(hashRow, h.row, configdb.From(section,
			"every setting is written, since orchagent rejects a row that loses one; those not given stay as they were, or else take the 5-tuple and CRC")))
	}
	return rules
}

func (h *hashing) read(kind string, at jsondoc.Value) {
	at.Closed("fields", "algorithm", "queue-pair")
	var fields []string
	for _, item := range at.Get("fields").Items() {
		if field := sonicName(item, hashFields); !slices.Contains(fields, field) {
			fields = append(fields, field)
		}
	}
	prefix := strings.ToUpper(kind) + "_HASH_"
	h.set(hashSetting{kind + "_hash@", prefix + "CAPABLE", fieldList}, strings.Join(fields, ","), fiveTuple, at.Get("fields"))
	h.set(hashSetting{kind + "_hash_algorithm", prefix + "ALGORITHM_CAPABLE", prefix + "ALGORITHM"},
		sonicName(at.Get("algorithm"), hashAlgorithms), "CRC", at.Get("algorithm"))
	if at.Get("algorithm").Present() && h.row[kind+"_hash_algorithm"] == "RANDOM" {
		at.Get("algorithm").Warn("a random choice for each packet reorders RoCE")
	}

	wish, field := at.Get("queue-pair"), kind+"_hash_ipv4_rdma@"
	switch listed := h.facts.State[configdb.SwitchCapability][fieldList]; {
	case !wish.Bool(false):
	case !h.facts.Image.Model.HasField(hashRow, field):
		wish.Ignored("this image does not model SWITCH_HASH %s, which no SONiC release has yet", strings.TrimSuffix(field, "@"))
	case h.facts.State != nil && !slices.Contains(strings.Split(listed, ","), queuePair):
		wish.Ignored("the ASIC's %s lacks %s", fieldList, queuePair)
	default:
		h.row[field], h.served = cmp.Or(h.row[kind+"_hash@"], fiveTuple)+","+queuePair, true
	}
}

func (h *hashing) set(s hashSetting, asked, fallback string, at jsondoc.Value) {
	value := cmp.Or(asked, h.facts.DB[hashRow][s.field], fallback)
	if why := s.obstacle(value, h.facts); why == "" {
		h.row[s.field], h.served = value, h.served || asked != ""
	} else if asked != "" {
		at.Unsupported("%s, so the hash is left as it is", why)
		h.refused = true
	}
}

// seed sets the device type, from which swss takes the hash seed, and warns if the other tier has the same.
func seed(section jsondoc.Value, sessions []*configdb.Port, facts *configdb.Facts) (rules []configdb.Rule) {
	types := []string{"ToRRouter", "LeafRouter", "SpineRouter"}
	at := section.Get("device-type")
	own := at.OneOf(facts.DB[configdb.Metadata]["type"], types...)
	if at.Present() {
		rules = append(rules, configdb.Row(configdb.Metadata, configdb.Fields{"type": own},
			configdb.From(at, "the hash seed follows the device type when swss starts; this one gives "+strconv.Itoa(SeedOf(own)))))
	}
	stated := section.Get("peer-device-type").OneOf("", types...)
	for _, port := range sessions {
		peer := cmp.Or(stated, facts.DB["DEVICE_NEIGHBOR_METADATA|"+facts.DB["DEVICE_NEIGHBOR|"+port.Name]["name"]]["type"])
		whose := "the other tier, a " + peer
		if peer == "" {
			peer, whose = "LeafRouter", "a neighbour that is still the factory's LeafRouter (peer-device-type says otherwise)"
		}
		if SeedOf(peer) == SeedOf(own) {
			section.Warn("this switch shares the hash seed %d with %s, so flows that one tier keeps together the next does too; "+
				"give the tiers different values of device-type", SeedOf(own), whose)
			break
		}
	}
	return rules
}

// SeedOf returns the hash seed that swss gives a device type (sonic-buildimage dockers/docker-orchagent/switch.json.j2).
func SeedOf(deviceType string) int {
	switch {
	case strings.Contains(deviceType, "LeafRouter"):
		return 10
	case strings.Contains(deviceType, "SpineRouter"):
		return 25
	}
	return 0
}
