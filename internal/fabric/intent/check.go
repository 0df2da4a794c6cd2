package intent

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ucentral-agent/internal/document"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/tree"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/ucentral/schema"
)

// MaxDocumentBytes is the gateway's limit. It does not resume a short write, and larger configurations have been seen to stall.
const MaxDocumentBytes = 100_000

// checkDocuments builds each document once, and holds none for longer than that.
func (f *Fabric) checkDocuments() {
	matched, judged, said := map[selector]bool{}, map[string]bool{}, map[string]bool{}
	links, subnets, pins := newLinkChecker(f), newSubnetChecker(f), pinChecker{f, map[string]bool{}, map[int]bool{}}
	for _, s := range f.Switches {
		bare := fabric.Document(s, f.Intent.Options.Style)
		here := map[selector]bool{}
		document := f.lay(s, bare, here)
		for key, found := range here {
			matched[key] = matched[key] || found
		}
		if size := len(tree.Compact(document)); size > MaxDocumentBytes && f.Intent.SSH == nil {
			f.Report(fabric.Shape, f.Intent.Inventory, s.Line(),
				fmt.Sprintf("the document of %s would pass %d kB, which the gateway may not deliver; use shorter names", s.Name, MaxDocumentBytes/1000))
		}
		f.checkAddress(s)
		links.add(s, document)
		if len(f.piecesOf[s]) > 0 {
			subnets.add(s, document)
			pins.add(s, document)
		}

		// Translating takes far longer than building, and switches on which the same entries take effect have the same faults.
		kind := fmt.Sprint(s.Role, f.piecesOf[s], here)
		if len(f.piecesOf[s]) == 0 || judged[kind] {
			continue
		}
		judged[kind] = true
		for _, problem := range f.faultsOfPieces(bare, document) {
			line := cmp.Or(document.LineOf(problem.Path), f.Intent.pieces[f.piecesOf[s][0]].line)
			if key := fmt.Sprint(line, problem.Reason); !said[key] {
				said[key] = true
				f.Report(fabric.Unreadable, f.Intent.File, line, fmt.Sprintf("on %s, %s", s.Name, problem))
			}
		}
	}
	subnets.check()
	for _, unused := range slices.SortedFunc(maps.Keys(matched), func(a, b selector) int { return cmp.Or(a.line-b.line, strings.Compare(a.word, b.word)) }) {
		if !matched[unused] {
			f.Report(fabric.Unreadable, f.Intent.File, unused.line, fmt.Sprintf(
				"%.80q matches no cabled port of this piece's switches; name ports as %s does, or by %s", unused.word, f.Intent.Topology, strings.Join(PortGroups, ", ")))
		}
	}
}

// checkAddress leaves the column alone where neither ssh nor ZTP uses it, since an export may have anything there.
func (f *Fabric) checkAddress(s *fabric.Device) {
	if f.Intent.SSH == nil && f.Intent.ZTP.URL == "" {
		return
	}
	_, err := s.Destination()
	if err != nil {
		f.Report(fabric.Unreadable, f.Intent.Inventory, s.Line(), err.Error())
	}
}

// faultsOfPieces returns what every switch, or the gateway, would refuse in a document and not in its bare form.
func (f *Fabric) faultsOfPieces(bare, document tree.Object) []jsondoc.Problem {
	known := map[string]bool{}
	on := modelOf(bare, document)
	for _, problem := range on.translate(bare).With(jsondoc.Invalid) {
		known[problem.Reason] = true
	}
	faults := slices.DeleteFunc(on.translate(document).Problems, func(p jsondoc.Problem) bool { return known[p.Reason] || !isFault(p) })
	if f.Intent.SSH == nil {
		faults = append(faults, schema.Check(tree.Compact(document))...)
	}
	return append(faults, idleGroups(document.Object("third-party", "fabric", "bgp"))...)
}

// isFault also counts a key that a switch would only leave out. In a piece, that is a typo or a forgotten `fabric:`.
func isFault(p jsondoc.Problem) bool { return p.Severity == jsondoc.Invalid || document.IsWrongKey(p) }

// idleGroups finds a peer group that a piece has made by misspelling the name of one.
func idleGroups(bgp tree.Object) (faults []jsondoc.Problem) {
	for i, group := range bgp.Entries("peer-groups") {
		name := tree.Word(group.Get("name"))
		hasPeer := slices.ContainsFunc(bgp.Entries("peers"), func(peer tree.Object) bool { return tree.Word(peer.Get("group")) == name })
		if !hasPeer && group.Get(fabric.SelectPorts) == nil && bgp.Get("adopt") == nil {
			faults = append(faults, jsondoc.Problem{
				Path: fmt.Sprintf("third-party.fabric.bgp.peer-groups[%d].name", i), Reason: fmt.Sprintf("no port and no peer is in a group %.80q", name),
			})
		}
	}
	return faults
}
