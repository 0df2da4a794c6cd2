package fabric

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"ucentral-agent/configdb"
)

// LedgerName is the record of what the pools gave. Its name cannot be a document's.
const LedgerName = "assignments.lock"

type ledger struct {
	Format   int         `json:"format"`
	Switches Assignments `json:"switches"`
	NICs     nicSlots    `json:"nics,omitempty"`
	Planes   planeRecord `json:"planes,omitzero"`
}

// Options are the choices of Complete.
type Options struct {
	Pools  Pools
	Style  Style
	Accept []Kind
}

// DefaultOptions accepts no problem.
func DefaultOptions() Options { return Options{Pools: DefaultPools(), Style: DefaultStyle()} }

// Check refuses options that cannot be used.
func (o Options) Check() error {
	for _, kind := range o.Accept {
		if kind != Oversubscription && kind != RailPattern {
			return fmt.Errorf("%q cannot be accepted: only %s and %s can", kind, Oversubscription, RailPattern)
		}
	}
	return errors.Join(o.Pools.Check(), o.Style.Check())
}

// Ledger is what the pools have given, which is yet to be saved.
type Ledger struct {
	path   string
	record ledger
	needed bool
	// addresses is nil unless pinned paths have given a NIC a new one.
	addresses *AddressBook
}

// Complete fills the plan's empty cells, keeping what the record in dir has, and checks it. It writes nothing.
func (p *Plan) Complete(dir string, options Options) (Summary, *Ledger, error) {
	path := filepath.Join(dir, LedgerName)
	earlier, err := readLedger(path)
	if err != nil {
		return Summary{}, nil, err
	}
	p.routed = options.Style.Routed
	record := ledger{Format: RecordFormat, Switches: p.Assign(options.Pools, earlier.Switches), NICs: earlier.NICs, Planes: earlier.Planes}
	if p.routed {
		record.NICs = assignSlots(p, earlier.NICs)
	}
	p.noteOutsiders(path, options.Pools, record.Switches)
	summary := p.Check(options.Accept...)
	given := &Ledger{path: path}
	switch {
	case len(p.Problems) > 0:
	case options.Style.Pinned:
		record.Planes = p.pin(earlier.Planes)
		given.addresses, err = p.addressNICs(dir)
	default:
		p.noteSharedSeed(options.Style)
	}
	entries := len(record.Switches) + len(record.NICs) + len(record.Planes.Spines) + len(earlier.Switches)
	given.record, given.needed = record, entries > 0 && !reflect.DeepEqual(record, earlier)
	return summary, given, err
}

// Unsaved reports whether the pools have given something that the record lacks.
func (l *Ledger) Unsaved() bool { return l.needed || l.addresses != nil }

// Save comes before any document is written or sent, so that none holds a value that the record lacks.
func (l *Ledger) Save() error {
	var err error
	if l.needed {
		err = WriteRecord(l.path, l.record)
	}
	if err == nil && l.addresses != nil {
		err = l.addresses.Save()
	}
	return err
}

// noteSharedSeed says how to give the tiers different hash seeds. The device type that gives the seed also chooses the
// buffer template (sonic-buildimage files/build_templates/buffers_config.j2), and the sheets do not say which ones a switch has.
func (p *Plan) noteSharedSeed(style Style) {
	hasSpine := slices.ContainsFunc(p.Switches, func(s *Device) bool { return s.Role == Spine })
	if hasSpine && cmp.Or(style.LeafType, factoryType) == cmp.Or(style.SpineType, factoryType) {
		p.note("both tiers have one hash seed, so flows that share an uplink also share the spine's next link. " +
			"--leaf-type ToRRouter, or a piece with fabric.hash.device-type, gives the leaves another device-type, and with it another seed from their next boot; " +
			"it also makes `config qos reload` use buffers_defaults_t0.j2 in place of t1, so check that their HwSKU has it")
	}
}

// noteOutsiders says where the record outweighs the pools, or a changed pool would seem to have been used.
func (p *Plan) noteOutsiders(ledgerPath string, pools Pools, assigned Assignments) {
	var names []string
	for _, s := range p.Switches {
		a := assigned[strings.ToLower(s.Name)]
		if s.Role != Leaf {
			a.ASN = 0 // it may be another spine's
		}
		if !pools.hold(a) {
			names = append(names, s.Name)
		}
	}
	if len(names) > 0 {
		p.note("%s keeps values that are not from these pools for %s; give the earlier pools, or remove their entries to renumber them",
			ledgerPath, configdb.Brief(names))
	}
}

func readLedger(path string) (ledger, error) {
	var l ledger
	err := ReadRecord(path, &l)
	for name, a := range l.Switches {
		if a.Loopback.IsValid() && err == nil {
			_, err = parseLoopback(a.Loopback.String())
		}
		if a.Gateway.IsValid() && err == nil {
			_, err = parseGateway(a.Gateway.String())
		}
		if err != nil {
			err = fmt.Errorf("%.63q: %w", name, err)
			break
		}
	}
	if err != nil {
		return l, fmt.Errorf("%s: %w; restore it, or remove it to assign afresh", path, err)
	}
	return l, nil
}
