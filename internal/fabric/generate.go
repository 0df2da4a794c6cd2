package fabric

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/atomicfile"
)

// The record of what the pools gave, kept beside the documents. Its name cannot be a document's.
const (
	ledgerName   = "assignments.lock"
	ledgerFormat = 1
)

type ledger struct {
	Format   int         `json:"format"`
	Switches Assignments `json:"switches"`
}

// Options are the choices of Generate.
type Options struct {
	Pools  Pools
	Style  Style
	Accept []Kind
	// Force replaces documents that were edited.
	Force bool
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

// DocumentPath returns where a switch's document is in a directory.
func DocumentPath(dir string, s *Device) string { return filepath.Join(dir, s.Name+".json") }

// Generate completes and checks the plan. Only if that leaves no problem does it write the documents into dir.
func (p *Plan) Generate(dir string, options Options) (Summary, error) {
	ledgerPath := filepath.Join(dir, ledgerName)
	earlier, err := readLedger(ledgerPath)
	if err != nil {
		return Summary{}, err
	}
	assigned := p.Assign(options.Pools, earlier)
	p.noteOutsiders(ledgerPath, options.Pools, assigned)
	summary := p.Check(options.Accept...)
	if len(p.Problems) > 0 {
		return summary, nil
	}
	p.noteSharedSeed(options.Style)
	if !options.Force {
		if err := p.refuseEdited(dir, options.Style); err != nil {
			return summary, err
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return summary, err
	}
	// The record comes first, so that no document holds a value that it lacks.
	if len(assigned)+len(earlier) > 0 {
		text, err := json.MarshalIndent(ledger{ledgerFormat, assigned}, "", "  ")
		if err == nil {
			err = atomicfile.Write(ledgerPath, append(text, '\n'), 0o644)
		}
		if err != nil {
			return summary, err
		}
	}
	if err := p.writeDocuments(dir, options.Style); err != nil {
		return summary, err
	}
	return summary, p.noteStrays(dir)
}

// noteSharedSeed says how to give the tiers different hash seeds. The device type that gives the seed also chooses the
// buffer template (sonic-buildimage files/build_templates/buffers_config.j2), and the sheets do not say which ones a switch has.
func (p *Plan) noteSharedSeed(style Style) {
	hasSpine := slices.ContainsFunc(p.Switches, func(s *Device) bool { return s.Role == Spine })
	if hasSpine && cmp.Or(style.LeafType, factoryType) == cmp.Or(style.SpineType, factoryType) {
		p.note("both tiers have one hash seed, so flows that share an uplink also share the spine's next link. " +
			"--leaf-type ToRRouter gives the leaves another device-type, and with it another seed from their next boot; " +
			"it also makes `config qos reload` use buffers_defaults_t0.j2 in place of t1, so check that their HwSKU has it")
	}
}

// noteOutsiders says where the record outweighs the pools, or a changed pool would seem to have been used.
func (p *Plan) noteOutsiders(ledgerPath string, pools Pools, assigned Assignments) {
	var names []string
	for _, s := range p.Switches {
		a := assigned[strings.ToLower(s.Name)]
		if s.Role == Spine {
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

func readLedger(path string) (Assignments, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var l ledger
	err = json.Unmarshal(text, &l)
	if err == nil && l.Format != ledgerFormat {
		err = fmt.Errorf("found format %d, expected %d", l.Format, ledgerFormat)
	}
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
		return nil, fmt.Errorf("%s: %w; restore it, or remove it to assign afresh", path, err)
	}
	return l.Switches, nil
}

func (p *Plan) noteStrays(dir string) error {
	entries, err := os.ReadDir(dir)
	var strays []string
	for _, entry := range entries {
		name, isDocument := strings.CutSuffix(entry.Name(), ".json")
		if s := p.byName[strings.ToLower(name)]; isDocument && (s == nil || s.Role == Server) {
			strays = append(strays, entry.Name())
		}
	}
	if len(strays) > 0 {
		p.note("%s also holds documents of switches that are not in the inventory: %s", dir, configdb.Brief(strays))
	}
	return err
}
