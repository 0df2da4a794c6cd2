package fabric

import (
	"cmp"
	"iter"
	"net/netip"
	"slices"
)

// Overlaps sorts some claims, and yields each that lies within an earlier one, after the outermost of those.
func Overlaps[Claim any](claims []Claim, prefixOf func(Claim) netip.Prefix) iter.Seq2[Claim, Claim] {
	slices.SortStableFunc(claims, func(a, b Claim) int {
		return cmp.Or(prefixOf(a).Masked().Addr().Compare(prefixOf(b).Masked().Addr()), prefixOf(a).Bits()-prefixOf(b).Bits())
	})
	return func(yield func(outer, inner Claim) bool) {
		var outer Claim // subnets nest, so in this order only the last outermost one can hold the next
		for _, next := range claims {
			if !prefixOf(outer).Overlaps(prefixOf(next)) {
				outer = next
			} else if !yield(outer, next) {
				return
			}
		}
	}
}
