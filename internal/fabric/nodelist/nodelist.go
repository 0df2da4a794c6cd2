// Package nodelist reads a list of hosts in Slurm's notation, such as gpu-[01-04,09],login1. It does no I/O.
package nodelist

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// The limits of a list.
const (
	MaxNames     = 1 << 16
	MaxNameBytes = 253
	maxDigits    = 9
)

var errTooMany = fmt.Errorf("a list may name at most %d hosts", MaxNames)

// Parse returns the names in their order, each once. Commas or white space stand between the entries.
func Parse(list string) ([]string, error) {
	var names []string
	listed, room := map[string]bool{}, MaxNames
	for _, entry := range entries(list) {
		expanded, err := expand(entry, room)
		if err != nil {
			return nil, fmt.Errorf("%.80q: %w", entry, err)
		}
		room -= len(expanded)
		for _, name := range expanded {
			if !listed[name] {
				listed[name] = true
				names = append(names, name)
			}
		}
	}
	if len(names) == 0 {
		return nil, errors.New("the list is empty; write it like gpu-[01-04,09]")
	}
	return names, nil
}

func entries(list string) []string {
	var all []string
	start, inside := 0, false
	for i, r := range list + "," {
		switch {
		case r == '[' || r == ']':
			inside = r == '['
		case i == len(list) || !inside && (r == ',' || r <= ' '):
			if i > start {
				all = append(all, list[start:i])
			}
			start = i + 1
		}
	}
	return all
}

// expand returns the names of one entry. With several brackets, the last one counts fastest.
func expand(entry string, room int) ([]string, error) {
	names := []string{""}
	for entry != "" {
		var parts []string
		var err error
		parts, entry, err = nextParts(entry)
		if err != nil {
			return nil, err
		}
		if len(parts) > room/len(names) {
			return nil, errTooMany
		}
		longer := make([]string, 0, len(names)*len(parts))
		for _, name := range names {
			for _, part := range parts {
				if len(name)+len(part) > MaxNameBytes {
					return nil, fmt.Errorf("a name may have at most %d bytes", MaxNameBytes)
				}
				longer = append(longer, name+part)
			}
		}
		names = longer
	}
	return names, nil
}

// nextParts reads a bracket, or the text up to one.
func nextParts(entry string) (parts []string, rest string, err error) {
	if ranges, opened := strings.CutPrefix(entry, "["); opened {
		ranges, rest, closed := strings.Cut(ranges, "]")
		if !closed {
			return nil, "", errors.New("a [ is not closed")
		}
		parts, err = numbers(ranges)
		return parts, rest, err
	}
	text, _, _ := strings.Cut(entry, "[")
	if strings.ContainsFunc(text, func(r rune) bool { return r == ']' || !unicode.IsPrint(r) }) {
		return nil, "", errors.New("it has a ] with no [ before it, or a character that cannot be printed")
	}
	return []string{text}, entry[len(text):], nil
}

// numbers reads 01-04,09. The first number of a range gives its width.
func numbers(ranges string) ([]string, error) {
	var all []string
	for text := range strings.SplitSeq(ranges, ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(text), "-")
		if !isRange {
			to = from
		}
		first, badFirst := strconv.ParseUint(from, 10, 32)
		last, badLast := strconv.ParseUint(to, 10, 32)
		switch {
		case badFirst != nil || badLast != nil || max(len(from), len(to)) > maxDigits:
			return nil, fmt.Errorf("found %.20q in brackets, where a number or a range such as 01-04 is expected", text)
		case last < first:
			return nil, fmt.Errorf("the range %s runs backwards", text)
		case last-first >= uint64(MaxNames-len(all)):
			return nil, errTooMany
		}
		for n := first; n <= last; n++ {
			all = append(all, fmt.Sprintf("%0*d", len(from), n))
		}
	}
	return all, nil
}
