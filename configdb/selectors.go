package configdb

import (
	"path"
	"slices"
	"strings"

	"ucentral-agent/internal/jsondoc"
)

// reading is what one selector stands for.
type reading struct {
	ports []*Port
	// byAlias says that only aliases match.
	byAlias bool
	// otherwise has the ports whose aliases match, where the selector has been taken for the names of others.
	otherwise []*Port
	isGlob    bool
}

type unclear struct {
	reading
	at jsondoc.Value
}

// match takes a selector in lower case.
func (p *Ports) match(selector string) []*Port { return p.read(selector).ports }

func (p *Ports) read(selector string) reading {
	from, to, isRange := strings.Cut(selector, "-")
	if !isRange {
		to = from
	}
	first, last := number(strings.TrimSpace(from), -1), number(strings.TrimSpace(to), -1)
	switch word := p.readWord(selector); {
	case first >= 0 && last >= 0:
		return reading{ports: p.inCages(first, last)}
	case len(word.ports) > 0:
		return word
	case p.lags[selector] != nil:
		return reading{ports: p.lags[selector].Members}
	case strings.ContainsAny(selector, "*?["):
		if _, known := p.globs[selector]; !known {
			p.globs[selector] = p.readGlob(selector)
		}
		return p.globs[selector]
	}
	return reading{}
}

func (p *Ports) inCages(first, last int) (ports []*Port) {
	if first < 1 || first > last || last > len(p.Cages) {
		return nil
	}
	for _, cage := range p.Cages[first-1 : last] {
		ports = append(ports, p.byCage[cage]...)
	}
	return ports
}

// readWord lets a name win over another port's alias.
func (p *Ports) readWord(word string) reading {
	named, aliased := p.byName[word], p.byAlias[word]
	switch {
	case named == nil && len(aliased) > 0:
		return reading{ports: aliased[len(aliased)-1:], byAlias: true, otherwise: aliased[:len(aliased)-1]}
	case named == nil:
		return reading{}
	case slices.Contains(aliased, named):
		aliased = nil
	}
	return reading{ports: []*Port{named}, otherwise: aliased}
}

// readGlob takes both names and aliases, except that names win over aliases which look like names.
func (p *Ports) readGlob(pattern string) reading {
	read := reading{isGlob: true}
	read.byAlias = !slices.ContainsFunc(p.All, func(port *Port) bool { return glob(pattern, port.Name) })
	for _, port := range p.All {
		switch {
		case glob(pattern, port.Name):
			read.ports = append(read.ports, port)
		case !glob(pattern, port.Alias):
		case !read.byAlias && glob("ethernet*", port.Alias):
			read.otherwise = append(read.otherwise, port)
		default:
			read.ports = append(read.ports, port)
		}
	}
	return read
}

// glob matches with '/' as an ordinary character, as in the alias Ethernet1/1.
func glob(pattern, name string) bool {
	ok, _ := path.Match(strings.ReplaceAll(pattern, "/", "|"), strings.ReplaceAll(strings.ToLower(name), "/", "|"))
	return ok && name != ""
}

// note keeps what CheckReadings needs.
func (p *Ports) note(at jsondoc.Value, selector string) {
	read := p.read(selector)
	if read.byAlias && len(read.ports) > 0 && !p.alias.Present() {
		p.alias = at
	}
	if len(read.otherwise) > 0 {
		p.unclear = append(p.unclear, unclear{read, at})
	}
}

// CheckReadings is called once all ports have been selected. Where some were named by their aliases,
// it refuses each selector that is the name of one port and the alias of another.
func (p *Ports) CheckReadings() {
	const remedy = "use front-panel numbers, or only names"
	for _, u := range p.unclear {
		taken, other := Brief(Names(u.ports)), Brief(Names(u.otherwise))
		switch {
		case u.byAlias:
			p.Object(u.at, "%s is the alias of both %s and %s; %s", u.at.Found(), other, taken, remedy)
		case p.alias.Present():
			p.Object(u.at, "%s can mean %s by name, or %s by alias, and %s is an alias; %s", u.at.Found(), taken, other, p.alias.Found(), remedy)
		case u.isGlob:
			u.at.Warn("%s is taken for the names of %s, and not for the aliases of %s", u.at.Found(), taken, other)
		}
	}
}
