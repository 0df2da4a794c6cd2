package hwsku_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/hwsku"
	"ucentral-agent/internal/testenv"
)

func TestRender(t *testing.T) {
	const (
		pool   = `"BUFFER_POOL": {"ingress_lossless_pool": {"size": "%s"}}`
		asToR  = `{ {% if DEVICE_METADATA.localhost.type == "ToRRouter" %}` + `"BUFFER_POOL": {"ingress_lossless_pool": {"size": "t0"}}` + `{% endif %} }`
		buffer = "device/vendor/platform/SKU/buffers.json.j2"
	)
	plain := func(size string) string { return "{" + fmt.Sprintf(pool, size) + "}" }
	for name, c := range map[string]struct {
		model string
		files map[string]string
		want  string
	}{
		"the ports and the vendor are its variables": {want: `^1 broadcom False <nil>`, files: map[string]string{
			"device/vendor/platform/platform_asic": "broadcom\n",
			buffer:                                 `{% include "buffers_config.j2" %}`,
			"files/build_templates/buffers_config.j2": plain("{{ PORT | length }} {{ asic_type }} {{ DEVICE_NEIGHBOR is defined }}"),
		}},
		"the running model stays": {model: "dynamic", want: `^dynamic <nil>`, files: map[string]string{
			buffer: plain("traditional"), "device/vendor/platform/SKU/buffers_dynamic.json.j2": plain("dynamic"),
		}},
		"another type has the pool": {want: `^t0 <nil>`, files: map[string]string{buffer: asToR}},
		"no type has the pool":      {want: `SKU have no lossless pool, and no other HwSKU`, files: map[string]string{buffer: "{}"}},
		"an include is missing":     {want: `SKU fail \(.*TemplateNotFound: .*gone.j2`, files: map[string]string{buffer: `{% include "gone.j2" %}`}},
		"the output is not JSON":    {want: `SKU fail \(their output is not JSON`, files: map[string]string{buffer: `{"A": {},}`}},
		"only other HwSKUs have one": {want: `SKU has no buffers.json.j2; .* have a template: B$`, files: map[string]string{
			"device/vendor/platform/SKU/qos.json.j2": "{}", "device/vendor/platform/A/sai.profile": "", "device/vendor/platform/B/buffers.json.j2": "{}",
		}},
		"there is no folder": {want: `cannot be read .*--hwsku`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.Program(t, "python3")
			checkout := t.TempDir()
			for path, text := range c.files {
				testenv.WriteFile(t, filepath.Join(checkout, path), text, 0o644)
			}
			rows, err := hwsku.Folder{Host: "/", Dir: filepath.Join(checkout, filepath.Dir(buffer))}.Render(t.Context(), configdb.DB{
				configdb.Metadata: {"type": "LeafRouter", "buffer_model": c.model}, "PORT|Ethernet0": {}, "DEVICE_NEIGHBOR|Ethernet4": {},
			})
			if got := fmt.Sprintf("%s %v", rows["BUFFER_POOL|ingress_lossless_pool"]["size"], err); !regexp.MustCompile(c.want).MatchString(got) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
