// Package document decodes and checks a uCentral document, calls each translator and merges their rows.
package document

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"ucentral-agent/internal/ars"
	"ucentral-agent/internal/bgp"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/fabric/cabling"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/ports"
	"ucentral-agent/internal/ptp"
	"ucentral-agent/internal/roce"
)

var hostname = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`)

// Translation is what a document means on one switch. It is stored with the document.
type Translation struct {
	UUID uint64 `json:"uuid"`
	// Hash is of the content alone: the uuid, spacing and the order of keys do not count.
	Hash      string `json:"hash"`
	HasFabric bool   `json:"has-fabric,omitempty"`
	TakeOver  bool   `json:"take-over,omitempty"`
	// StateInterval and HealthInterval are in seconds, and 0 where the document names none.
	StateInterval  int64 `json:"state-interval,omitempty"`
	HealthInterval int64 `json:"health-interval,omitempty"`

	Rules    []configdb.Rule   `json:"rules"`
	Problems []jsondoc.Problem `json:"problems,omitempty"`
	RoCE     roce.Summary      `json:"roce"`
	ARS      ars.Summary       `json:"ars"`
	Cabling  []cabling.Cable   `json:"cabling,omitempty"`
	Paths    bgp.Paths         `json:"paths,omitzero"`
	PTP      *ptp.Config       `json:"ptp,omitempty"`
	// Pinned is the uplinks that servers are pinned to.
	Pinned []string `json:"pinned,omitempty"`

	// Empty marks a document that asks for nothing, as the gateway sends to a new device.
	Empty bool `json:"-"`
	// Refused marks a document with an error; it has no rules.
	Refused bool `json:"-"`
}

// Decode turns a file as an editor saved it into the text of a document.
func Decode(file []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	return text, err
}

// Translate checks a document and returns its rows for the switch that facts describes.
func Translate(text []byte, facts *configdb.Facts) *Translation {
	t, report := &Translation{}, &jsondoc.Report{}
	root, err := jsondoc.Parse(text, report)
	switch {
	case err != nil:
		report.Add(jsondoc.Problem{Severity: jsondoc.Invalid, Reason: "cannot read the document as JSON: " + err.Error()})
	case !root.IsObject():
		root.Expected("a JSON object")
	default:
		t.readIdentity(root)
		t.translate(root, facts)
		t.leaveOutUnmodelled(facts.Image.Model, report)
	}
	strict := root.Get("strict").Bool(false)
	t.Problems = report.Problems
	if t.Refused = report.Has(jsondoc.Invalid) || (strict && report.Has(jsondoc.Unsupported)); t.Refused {
		t.Rules = nil
	}
	return t
}

func (t *Translation) readIdentity(root jsondoc.Value) {
	t.UUID = uint64(root.Get("uuid").Int(0, math.MaxInt64, 0))
	content, _ := root.Plain().(map[string]any)
	delete(content, "uuid")
	canonical, _ := json.Marshal(content) // it was JSON a moment ago
	sum := sha256.Sum256(canonical)
	t.Hash = hex.EncodeToString(sum[:16])
	t.Empty = len(content) == 0
}

func (t *Translation) translate(root jsondoc.Value, facts *configdb.Facts) {
	root.Standard("uuid", "strict", "unit", "ethernet", "interfaces", "metrics", "services", "globals", "third-party")
	t.readMetrics(root.Get("metrics"))
	fabric := readFabric(root.Get("third-party"))
	t.HasFabric = fabric.Present()

	if name := root.Get("unit").Standard("hostname", "multicast").Get("hostname"); name.Present() {
		t.add(Unit, configdb.Row(configdb.Metadata,
			configdb.Fields{"hostname": name.Match(hostname, "1 to 63 letters, digits, _, . or -")}, configdb.From(name, "")))
	}
	lags := ports.ReadLAGs(root.Get("ethernet"), fabric.Get("lags"), facts)
	settings := ports.ReadSettings(root.Get("ethernet"), fabric.Get("ports"), facts)
	network := t.addNetwork(root, fabric, lags, facts)
	underlay := network.underlay

	var rules []configdb.Rule
	rules, t.RoCE = roce.Translate(fabric.Get("roce"), facts)
	t.add(RoCE, rules...)
	var peers map[string]string
	t.Cabling, peers = readCabling(fabric.Get("cabling"), underlay.Ports(), t.RoCE, facts)
	rules, t.ARS = ars.Translate(fabric.Get("ars"), ars.Fabric{
		Role: fabric.Get("role").OneOf("", "leaf", "spine"), Sessions: underlay.Ports(), Peers: peers,
	}, facts)
	t.add(ARS, rules...)
	t.addForwarding(fabric, network, facts)
	t.addTelemetry(fabric, underlay, facts)
	t.addPTP(fabric, facts)
	t.add(Ports, settings.Rules()...)
}

func (t *Translation) add(section string, rules ...configdb.Rule) {
	for _, rule := range rules {
		if len(rule.Keys) > 0 {
			rule.Section = section
			t.Rules = append(t.Rules, rule)
		}
	}
}

func (t *Translation) readMetrics(metrics jsondoc.Value) {
	const day = 86400
	metrics.Standard("statistics", "health")
	statistics := metrics.Get("statistics").Standard("interval", "types")
	for _, kind := range statistics.Get("types").Items() {
		if kind.Text(64, "") != "lldp" {
			kind.Unsupported("of the optional statistics, only lldp is reported")
		}
	}
	t.StateInterval = statistics.Get("interval").Int(1, day, 0)
	t.HealthInterval = metrics.Get("health").Standard("interval").Get("interval").Int(1, day, 0)
}

func readFabric(thirdParty jsondoc.Value) jsondoc.Value {
	for name, member := range thirdParty.Members() {
		member.Miscased(name, "fabric") // any other name is someone else's
	}
	fabric := thirdParty.Get("fabric").Closed("version", "role", "ports", "roce", "bgp", "ars", "cabling", "telemetry", "int", "ptp",
		"lags", "mclag", "evpn", "hash", "trimming", "pinning")
	if version := fabric.Get("version"); fabric.IsObject() && version.Required().Int(0, math.MaxInt64, 1) != 1 {
		version.Expected("1")
	}
	return fabric
}

// leaveOutUnmodelled drops each section that needs a table or field which the image does not
// model, since one such row can stop the next boot. Half a section would be worse than none,
// except in ports, whose fields stand alone.
func (t *Translation) leaveOutUnmodelled(model *configdb.Model, report *jsondoc.Report) {
	lacking := map[string]bool{}
	t.Rules = slices.DeleteFunc(t.Rules, func(rule configdb.Rule) bool {
		missing := unmodelled(rule, model)
		if missing == "" {
			return false
		}
		reason := "this image does not model " + missing
		if rule.Section != Ports {
			lacking[rule.Section] = true
			reason += ", so the " + rule.Section + " section is left out"
		}
		report.Add(jsondoc.Problem{Severity: jsondoc.Unsupported, Path: rule.Origin.Path, Line: rule.Origin.Line, Reason: reason})
		return true
	})
	// These build on the rows of another section.
	lacking[EVPN], lacking[Trimming] = lacking[EVPN] || lacking[BGP], lacking[Trimming] || lacking[RoCE]
	t.Rules = slices.DeleteFunc(t.Rules, func(rule configdb.Rule) bool { return lacking[rule.Section] })
	if lacking[RoCE] {
		t.RoCE = roce.Summary{}
	}
	if lacking[BGP] {
		t.Paths = bgp.Paths{}
	}
	if lacking[ARS] {
		t.ARS = ars.Summary{}
	}
}

func unmodelled(rule configdb.Rule, model *configdb.Model) string {
	if rule.Aside {
		return ""
	}
	checked := ""
	for _, key := range rule.Keys {
		table := configdb.Table(key)
		if table == checked && model.IsList(table) {
			continue
		}
		if !model.HasRow(key) {
			return table
		}
		for field := range rule.Set {
			if table != checked && !model.HasField(key, field) {
				return table + " " + strings.TrimSuffix(field, "@")
			}
		}
		checked = table
	}
	return ""
}
