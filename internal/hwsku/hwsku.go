// Package hwsku renders the buffer and QoS templates in an HwSKU's folder, as `config qos reload` does. It writes nothing.
package hwsku

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/sonic"
)

const (
	qosTemplate  = "qos.json.j2"
	losslessPool = "BUFFER_POOL|ingress_lossless_pool"
)

// Folder is the files of one HwSKU.
type Folder struct {
	// Host has the program that renders them, and the templates that they include.
	Host sonic.Host
	Dir  string
}

// ASIC returns the vendor, as asic_type names it. Away from the switch, the platform's folder says it.
func (f Folder) ASIC() string {
	if asic := f.Host.Version().ASIC; asic != "" {
		return asic
	}
	text, _ := os.ReadFile(filepath.Join(f.Dir, "..", "platform_asic"))
	asic, _, _ := strings.Cut(string(text), "\n")
	return strings.TrimSpace(asic)
}

// Render returns the rows that the templates give a switch with the ports and the buffer model of db.
// It returns an error unless they have a lossless pool.
func (f Folder) Render(ctx context.Context, db configdb.DB) (configdb.DB, error) {
	name, buffers := filepath.Base(f.Dir), bufferTemplate(db)
	if _, err := os.Stat(f.Dir); err != nil {
		return nil, fmt.Errorf("its HwSKU's folder %s cannot be read (away from the switch, name it with --hwsku)", f.Dir)
	}
	if !has(f.Dir, buffers) {
		return nil, fmt.Errorf("its HwSKU %s has no %s%s", name, buffers, f.others(buffers))
	}
	templates := []string{filepath.Join(f.Dir, buffers)}
	if has(f.Dir, qosTemplate) {
		templates = append(templates, filepath.Join(f.Dir, qosTemplate))
	}
	var failure error
	for i, deviceType := range deviceTypes(db) {
		rows, err := f.run(ctx, templates, f.variables(db, deviceType))
		if rows.Has(losslessPool) {
			return rows, nil
		}
		if errors.Is(err, errNoRenderer) || errors.Is(err, errNoAnswer) {
			return nil, fmt.Errorf("the templates of its HwSKU %s cannot be rendered: %w", name, err)
		}
		if i == 0 {
			failure = err
		}
	}
	if failure != nil {
		return nil, fmt.Errorf("the templates of its HwSKU %s fail (%w)%s", name, failure, f.others(buffers))
	}
	return nil, fmt.Errorf("the templates of its HwSKU %s have no lossless pool%s", name, f.others(buffers))
}

// bufferTemplate keeps the running model, since another needs a restart of swss.
func bufferTemplate(db configdb.DB) string {
	if db.DynamicBuffers() {
		return "buffers_dynamic.json.j2"
	}
	return "buffers.json.j2"
}

// deviceTypes lists the types to render for, the switch's own first. The type selects the vendor's file of figures,
// and many HwSKUs have a lossless pool in only one. With no type, the HwSKU's own default counts.
func deviceTypes(db configdb.DB) []string {
	own := db[configdb.Metadata]["type"]
	others := slices.DeleteFunc([]string{"", "ToRRouter", "LeafRouter"}, func(other string) bool { return other == own })
	return append([]string{own}, others...)
}

// variables leaves out DEVICE_NEIGHBOR. With it, the templates give every other port buffers that drop everything.
func (f Folder) variables(db configdb.DB, deviceType string) map[string]any {
	metadata := db[configdb.Metadata].With(configdb.Fields{"type": deviceType}, nil)
	if deviceType == "" {
		delete(metadata, "type")
	}
	ports := map[string]configdb.Fields{}
	for _, key := range db.Keys("PORT") {
		ports[configdb.Part(key, 1)] = db[key]
	}
	return map[string]any{"asic_type": f.ASIC(), "PORT": ports, "DEVICE_METADATA": map[string]any{"localhost": metadata}}
}

func has(dir, file string) bool {
	_, err := os.Stat(filepath.Join(dir, file))
	return err == nil
}

// others names, as the end of a sentence, the platform's other HwSKUs that have a template.
func (f Folder) others(template string) string {
	platform := filepath.Join(f.Dir, "..")
	entries, _ := os.ReadDir(platform)
	var names []string
	for _, entry := range entries {
		if entry.Name() != filepath.Base(f.Dir) && has(filepath.Join(platform, entry.Name()), template) {
			names = append(names, entry.Name())
		}
	}
	if names == nil {
		return ", and no other HwSKU of this platform has a template"
	}
	return "; of this platform's other HwSKUs, these have a template: " + strings.Join(names, ", ")
}
