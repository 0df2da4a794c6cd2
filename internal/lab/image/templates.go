package image

import (
	"errors"
	"os"
	"path/filepath"

	"ucentral-agent/internal/lab/sonicdb"
)

// cfggen stands in for sonic-cfggen. The lab's templates are plain JSON, so rendering one is printing it.
const cfggen = `#!/bin/sh
while [ $# -gt 1 ]; do
  if [ "$1" = -t ]; then cat "$2" || exit; fi
  shift 2
done
`

// installTemplates gives the HwSKU the templates of its stock rows, for both buffer models.
func installTemplates(root string, spec Spec) error {
	ports, dir := spec.PortNames(), filepath.Join(root, HwSKUDir)
	traditional, dynamic, qos := sonicdb.Config{}, sonicdb.Config{}, QoS(ports, Traditional)
	addBuffers(traditional, ports, Traditional)
	addBuffers(dynamic, ports, Dynamic)
	for table := range traditional {
		delete(qos, table)
	}
	return errors.Join(os.MkdirAll(dir, 0o755),
		traditional.Save(filepath.Join(dir, "buffers.json.j2")), dynamic.Save(filepath.Join(dir, "buffers_dynamic.json.j2")),
		qos.Save(filepath.Join(dir, "qos.json.j2")), WriteFile(root, "usr/local/bin/sonic-cfggen", cfggen, 0o755))
}
