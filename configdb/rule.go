package configdb

import "ucentral-agent/internal/jsondoc"

// Rule is what a translator wants of some rows. Rows that want the same share one rule,
// which keeps a 512-port switch at a few dozen of them. Several rules may name different
// fields of one row.
type Rule struct {
	Keys []string `json:"keys"`
	// Set gives fields their values, and makes the rows if they are missing. Other fields are left alone.
	Set Fields `json:"set,omitempty"`
	// Unset names fields that must be absent. A rule with Unset and no Set makes no row.
	Unset []string `json:"unset,omitempty"`
	// Aside removes the rows whole. They are remembered, and put back when no rule asks this any more.
	Aside bool `json:"aside,omitempty"`
	// Amends marks a rule about someone else's rows. It makes none, so they stay free to delete them.
	Amends bool `json:"amends,omitempty"`
	// Whole marks a rule that makes or removes a port. Its rows keep no field but those of this rule and of later ones.
	Whole bool `json:"whole,omitempty"`

	Section string `json:"section"` // filled in by the document
	Origin  Origin `json:"origin"`
}

// Origin says why a rule exists.
type Origin struct {
	Path    string `json:"path"`
	Line    int    `json:"line,omitempty"`
	Formula string `json:"formula,omitempty"`
	// Inputs are the figures that went into the formula, by name.
	Inputs map[string]string `json:"inputs,omitempty"`
}

// From returns the origin of a rule that follows from a place in the document.
func From(v jsondoc.Value, formula string) Origin {
	return Origin{Path: v.Path(), Line: v.Line(), Formula: formula}
}

// Row returns a rule for one row.
func Row(key string, set Fields, origin Origin) Rule {
	return Rule{Keys: []string{key}, Set: set, Origin: origin}
}

// makesRow reports whether the rule needs its rows to exist.
func (r *Rule) makesRow() bool { return !r.Aside && !r.Amends && (len(r.Set) > 0 || len(r.Unset) == 0) }
