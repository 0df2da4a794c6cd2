package nodelist

import (
	"slices"
	"strings"
	"testing"
)

var good = map[string]string{
	"gpu-01":                "gpu-01",
	"gpu-[08-10,3],login":   "gpu-08 gpu-09 gpu-10 gpu-3 login",
	"n[9-11]":               "n9 n10 n11",
	"r[1-2]n[1,3].example":  "r1n1.example r1n3.example r2n1.example r2n3.example",
	"a\nb c,,a,n[1, 1-2]\n": "a b c n1 n2",
}

var bad = map[string]string{
	",,":                     "empty",
	"n[1-3":                  "not closed",
	"n1]":                    "no [",
	"n[]":                    "a number or a range",
	"n[1-]":                  "a number or a range",
	"n[[1]]":                 "a number or a range",
	"n[3-1]":                 "backwards",
	"n[0-999999999]":         "at most 65536 hosts",
	"[0-999][0-999][0-999]":  "at most 65536 hosts",
	"a[1-40000],b[1-40000]":  "at most 65536 hosts",
	strings.Repeat("n", 254): "at most 253 bytes",
}

func TestLists(t *testing.T) {
	for list, want := range good {
		if names, err := Parse(list); err != nil || strings.Join(names, " ") != want {
			t.Errorf("%q gives %q, %v", list, names, err)
		}
	}
	for list, want := range bad {
		if _, err := Parse(list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", list, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for list := range good {
		f.Add(list)
	}
	for list := range bad {
		f.Add(list)
	}
	f.Fuzz(func(t *testing.T, list string) {
		names, err := Parse(list)
		if err != nil {
			return
		}
		again, err := Parse(strings.Join(names, ","))
		if len(names) > MaxNames || err != nil || !slices.Equal(names, again) {
			t.Errorf("%d names, which read again as %d, %v", len(names), len(again), err)
		}
	})
}
