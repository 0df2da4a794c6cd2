package configdb

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"ucentral-agent/internal/jsondoc"
)

// DefaultMTU is what portmgrd uses for a port without one.
const DefaultMTU = 9100

// Port is a front-panel port.
type Port struct {
	Name  string
	Alias string
	Index int // the cage; breakout ports share it
	Lanes int
	// Speed (Mb/s) and MTU start as the switch has them; the document's port settings then replace them.
	Speed int
	MTU   int
	// Up starts as the switch has it, and is then what the document leaves.
	Up bool
	// LAG is the one that the document makes it a member of, or nil.
	LAG *LAG
}

// Ports is the front panel, and resolves select-ports on it.
type Ports struct {
	// All is in front-panel order.
	All []*Port
	// Cages lists the distinct indices: front-panel number n is Cages[n-1].
	Cages []int

	following bool
	byName    map[string]*Port   // in lower case
	byAlias   map[string][]*Port // in lower case
	byCage    map[int][]*Port
	lags      map[string]*LAG // by lower-case name
	globs     map[string]reading
	named     map[*Port]jsondoc.Value
	selected  int
	// alias is the first selector that can only be an alias, and unclear has those that can be read in two ways.
	alias   jsondoc.Value
	unclear []unclear
}

// Limits of a document's selectors, which keep the cost of resolving them bounded.
const (
	maxGlobs      = 1024
	maxSelections = 1 << 20
)

// NewPorts reads the front panel from db. cages is nil for a new document. For one that already
// runs it is the numbering at the time of its push: during a breakout a cage has no ports for a
// moment, which must neither renumber the others nor make its selectors errors.
func NewPorts(db DB, cages []int) *Ports {
	p := &Ports{
		Cages: cages, following: cages != nil,
		byName: map[string]*Port{}, byAlias: map[string][]*Port{}, byCage: map[int][]*Port{}, globs: map[string]reading{},
		lags: map[string]*LAG{}, named: map[*Port]jsondoc.Value{},
	}
	for _, key := range db.Keys("PORT") {
		row, name := db[key], Part(key, 1)
		if role := row["role"]; role != "" && role != "Ext" {
			continue // internal, inband and recirculation ports
		}
		p.All = append(p.All, &Port{
			Name: name, Alias: row["alias"], Index: number(row["index"], nameNumber(name)),
			Lanes: strings.Count(row["lanes"], ",") + 1, Speed: number(row["speed"], 0), MTU: number(row["mtu"], DefaultMTU),
			Up: row["admin_status"] == "up",
		})
	}
	slices.SortFunc(p.All, func(a, b *Port) int { return cmp.Or(a.Index-b.Index, CompareNames(a.Name, b.Name)) })
	for _, port := range p.All {
		if !p.following && p.byCage[port.Index] == nil {
			p.Cages = append(p.Cages, port.Index)
		}
		p.byCage[port.Index] = append(p.byCage[port.Index], port)
		p.byName[strings.ToLower(port.Name)] = port
		if alias := strings.ToLower(port.Alias); alias != "" {
			p.byAlias[alias] = append(p.byAlias[alias], port)
		}
	}
	return p
}

// Reread returns the front panel of another database, for the same document.
func (p *Ports) Reread(db DB) *Ports {
	if p.following {
		return NewPorts(db, p.Cages)
	}
	return NewPorts(db, nil)
}

func number(text string, fallback int) int {
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	return fallback
}

func nameNumber(name string) int { return number(strings.TrimPrefix(name, "Ethernet"), 0) }

// CompareNames orders names so that Ethernet8 comes before Ethernet12.
func CompareNames(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }

// Following reports whether the document is one that already runs.
func (p *Ports) Following() bool { return p.following }

// Object refuses a new document for something about the switch. One that already runs is only warned of it:
// refusing that would stop every repair.
func (p *Ports) Object(at jsondoc.Value, format string, args ...any) {
	if p.following {
		at.Warn(format, args...)
	} else {
		at.Invalid(format, args...)
	}
}

// Lookup returns the port with a name, or else with that alias, or nil.
func (p *Ports) Lookup(name string) *Port {
	if found := p.readWord(strings.ToLower(name)).ports; len(found) > 0 {
		return found[0]
	}
	return nil
}

// Select resolves a required list of selectors, each port once. The ports count as named by the document.
func (p *Ports) Select(selectors jsondoc.Value) []*Port {
	items := []jsondoc.Value{selectors}
	if !selectors.Required().Present() || selectors.IsList() {
		items = selectors.Items()
	}
	var chosen []*Port
	seen := map[*Port]bool{}
	for _, item := range items {
		if len(p.globs) > maxGlobs || p.selected > maxSelections {
			selectors.Invalid("the document passes the limit of %d distinct globs or %d selected ports", maxGlobs, maxSelections)
			return nil
		}
		selector := strings.ToLower(strings.TrimSpace(item.Text(128, "")))
		p.note(item, selector)
		matched := p.match(selector)
		if len(matched) == 0 && !p.following {
			item.Invalid("%s matches no port; expected a name, an alias, a LAG, a glob, or a front-panel number or range within 1-%d", item.Found(), len(p.Cages))
		}
		p.selected += len(matched)
		for _, port := range matched {
			if !seen[port] {
				seen[port] = true
				chosen = append(chosen, port)
			}
			if _, named := p.named[port]; !named {
				p.named[port] = selectors
			}
		}
	}
	return chosen
}

// NamedBy returns the first selector that named the port.
func (p *Ports) NamedBy(port *Port) (jsondoc.Value, bool) {
	selector, named := p.named[port]
	return selector, named
}

// Names returns the names of ports.
func Names(ports []*Port) []string {
	names := make([]string, len(ports))
	for i, port := range ports {
		names[i] = port.Name
	}
	return names
}

// Brief lists a few names for a message.
func Brief(names []string) string {
	const shown = 4
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:shown-1], ", ") + " and " + strconv.Itoa(len(names)-shown+1) + " more"
}
