// Package document decodes and checks a uCentral document, calls each section's translator and merges their rows.
// It holds the one list of sections. It is pure: all that it knows of the switch comes in as facts.
package document

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"math"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"ucentral-agent/ars"
	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/fabric/cabling"
	"ucentral-agent/internal/feature"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/ports"
	"ucentral-agent/ptp"
	"ucentral-agent/roce"
)

var hostname = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`)

// Translation is what a document means on one switch. It is stored with the document.
type Translation struct {
	UUID uint64 `json:"uuid"`
	// Hash is of the content alone: the uuid, spacing and the order of keys do not count.
	Hash string `json:"hash"`
	// Rollout is the mark by which ucentral-fabric knows the documents that it sent together. Like the uuid, it is not content.
	Rollout   string `json:"rollout,omitempty"`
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
	// Passwords is by peer group.
	Passwords map[string]string `json:"passwords,omitempty"`
	// Pinned is the uplinks that servers are pinned to.
	Pinned []string `json:"pinned,omitempty"`
	// Lanes has those of each port in the cages of the breakout list.
	Lanes map[string]string `json:"lanes,omitempty"`

	// AcceptRouteLoss lets the push of this document stand although it loses sessions or routes.
	AcceptRouteLoss bool `json:"-"`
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
		if !checkExpansion(root, facts) {
			break
		}
		t.readIdentity(root)
		checkKeys(root, facts.Ports, report)
		t.translateOnNewPorts(root, facts, report)
	}
	strict := root.Get("strict").Bool(false)
	t.Problems = report.Problems
	t.Refused = report.Has(jsondoc.Invalid) || (strict && report.Has(jsondoc.Unsupported))
	if t.Refused {
		t.Rules = nil
	}
	return t
}

func (t *Translation) readIdentity(root jsondoc.Value) {
	t.UUID = uint64(root.Get("uuid").Int(0, math.MaxInt64, 0))
	content, _ := root.Plain().(map[string]any)
	t.Hash = hashContent(content)
	t.Empty = len(content) == 0
	t.Rollout = root.At(rolloutPath).Match(hostname, "a mark of 1 to 63 letters, digits, _, . or -")
}

const rolloutPath = fabricPath + ".rollout"

// Hash returns that of a document's content, as a switch that runs it reports it.
func Hash(text []byte) string {
	content, _ := parsed(text).Plain().(map[string]any)
	return hashContent(content)
}

// hashContent removes from a document what does not count.
func hashContent(content map[string]any) string {
	delete(content, "uuid")
	others, _ := content[thirdParty].(map[string]any)
	fabric, _ := others["fabric"].(map[string]any)
	delete(fabric, "rollout")
	dropSpeedUnits(content)
	return hash(content)
}

// hash is of the text that json.Marshal gives. That is six times as long where it has <, > or &, so it is never held.
func hash(content map[string]any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(content) // it was JSON a moment ago
	sum := sha256.New()
	escaped := bufio.NewWriter(sum)
	_, _ = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "\n", "").WriteString(escaped, text.String())
	_ = escaped.Flush() // a hash takes all that is written to it
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

func (t *Translation) translate(root jsondoc.Value, facts *configdb.Facts, report *jsondoc.Report) {
	t.readMetrics(root.Get("metrics"))
	fabric := readFabric(root.Get(thirdParty).Get("fabric"))
	t.HasFabric = fabric.Present()
	t.AcceptRouteLoss = fabric.Get("accept-route-loss").Bool(false)

	// The sections that give ports their roles depend on each other, so they come first and together.
	lags := ports.ReadLAGs(root.Get("ethernet"), fabric.Get("lags"), facts)
	settings := ports.ReadSettings(root.Get("ethernet"), fabric.Get("ports"), root.Get("interfaces"), facts)
	d := &draft{Translation: t, network: t.addNetwork(root, fabric, lags, facts)}
	settings.BringUp(d.network.roles)

	d.Input = feature.Input{Root: root, Fabric: fabric, Facts: facts, Sessions: d.network.underlay.Ports()}
	for _, s := range sections {
		d.Earlier = t.Rules
		if s.Translate != nil {
			t.add(s.Name, s.Translate(d.Input)...)
		} else if s.connect != nil {
			t.add(s.Name, s.connect(d)...)
		}
	}
	if describe := fabric.Get("describe-ports"); describe.Bool(false) {
		for _, cable := range t.Cabling {
			settings.Describe(cable.Port, cabling.Describe(cable.Port, cable.Peer, cable.PeerPort), describe)
		}
	}
	t.add(ports.Section.Name, settings.Rules()...) // last, since any section may name a port
	checkRows(root, t.Rules, facts)
	facts.Ports.CheckReadings()
	t.fit(facts, report)
	t.Rules = append(t.Rules, ports.MemberLists(facts.DB, t.Rules)...) // no model has these any more, but the rows have them already
	if !report.Has(jsondoc.Invalid) {                                  // rows that follow from an error would only add false causes
		t.checkLossless(fabric.Get("roce"), facts)
	}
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
	statistics := metrics.Get("statistics")
	for _, kind := range statistics.Get("types").Items() {
		if kind.Text(64, "") != "lldp" {
			kind.Ignored("of the optional statistics, only lldp is reported")
		}
	}
	t.StateInterval = statistics.Get("interval").Int(1, day, 0)
	t.HealthInterval = metrics.Get("health").Get("interval").Int(1, day, 0)
}

func readFabric(fabric jsondoc.Value) jsondoc.Value {
	fabric.Closed(fabricKeys()...)
	if version := fabric.Get("version"); fabric.IsObject() && version.Required().Int(0, math.MaxInt64, 1) != 1 {
		version.Expected("1")
	}
	return fabric
}
