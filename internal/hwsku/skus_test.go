package hwsku_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/testenv"
)

// sku is an HwSKU's folder, and the configuration with which it leaves the factory.
type sku struct {
	dir     string
	factory configdb.DB
}

func (s sku) platform() string { return filepath.Base(filepath.Dir(s.dir)) }

func (s sku) fastest() (speed int) {
	for _, row := range s.factory {
		speed = max(speed, int(number(row["speed"])))
	}
	return speed
}

// fastSKUs returns those of a checkout that have one ASIC and a port of 400G or more.
func fastSKUs(t *testing.T, checkout string) (found []sku) {
	dirs, _ := filepath.Glob(filepath.Join(checkout, "device/*/*/*"))
	for _, dir := range dirs {
		platform, err := os.Lstat(filepath.Dir(dir))
		if err != nil || !platform.IsDir() { // a link is another name for a platform
			continue
		}
		if s := readSKU(t, dir); s.fastest() >= 400000 {
			found = append(found, s)
		}
	}
	return found
}

// readSKU follows sonic-cfggen's presets: every port is up, and the preset t1 makes the switch a LeafRouter.
func readSKU(t *testing.T, dir string) sku {
	s := sku{dir: dir, factory: portsOfINI(optional(dir, "port_config.ini"))}
	s.addDefaultModes(t)
	for _, row := range s.factory {
		row["admin_status"], row["mtu"] = "up", "9100"
	}
	metadata := configdb.Fields{"hostname": "sonic", "platform": s.platform(), "hwsku": filepath.Base(dir), "buffer_model": "traditional"}
	if strings.HasSuffix(strings.TrimSpace(optional(dir, "../default_sku")), " t1") {
		metadata["type"] = "LeafRouter"
	}
	if asic := strings.TrimSpace(optional(dir, "../platform_asic")); asic == "mellanox" || asic == "barefoot" {
		metadata["buffer_model"] = "dynamic"
	}
	s.factory[configdb.Metadata] = metadata
	return s
}

func optional(dir, name string) string {
	text, _ := os.ReadFile(filepath.Join(dir, name))
	return string(text)
}

func portsOfINI(text string) configdb.DB {
	ports, titles := configdb.DB{}, []string{"name", "lanes", "alias", "index"}
	for line := range strings.Lines(text) {
		cells := strings.Fields(strings.TrimPrefix(line, "#"))
		if strings.HasPrefix(line, "#") && slices.Contains(cells, "name") {
			titles = cells
		}
		if strings.HasPrefix(line, "#") || len(cells) < 2 {
			continue
		}
		row := configdb.Fields{}
		for i, title := range titles[:min(len(titles), len(cells))] {
			if slices.Contains([]string{"lanes", "alias", "index", "speed", "role"}, title) {
				row[title] = cells[i]
			}
		}
		ports["PORT|"+cells[0]] = row
	}
	return ports
}

var breakoutMode = regexp.MustCompile(`^(\d+)x(\d+)G`)

// addDefaultModes takes the ports from hwsku.json and platform.json where port_config.ini has no speeds.
func (s sku) addDefaultModes(t *testing.T) {
	type file struct {
		Interfaces map[string]struct {
			Mode         string `json:"default_brkout_mode"`
			Lanes, Index string
		}
	}
	var modes, cages file
	if optional(s.dir, "hwsku.json") == "" || s.fastest() > 0 {
		return
	}
	if err := json.Unmarshal(testenv.ReadFile(t, filepath.Join(s.dir, "hwsku.json")), &modes); err != nil {
		return // SONiC could not read it either
	}
	_ = json.Unmarshal([]byte(optional(s.dir, "../platform.json")), &cages)
	for name, entry := range modes.Interfaces {
		mode := breakoutMode.FindStringSubmatch(entry.Mode)
		lanes := strings.Split(cmp.Or(cages.Interfaces[name].Lanes, s.factory["PORT|"+name]["lanes"]), ",")
		if mode == nil || lanes[0] == "" {
			continue
		}
		legs, _ := strconv.Atoi(mode[1])
		first, _ := strconv.Atoi(strings.TrimPrefix(name, "Ethernet"))
		index, _, _ := strings.Cut(cmp.Or(cages.Interfaces[name].Index, s.factory["PORT|"+name]["index"]), ",")
		width := max(len(lanes)/legs, 1)
		for offset := 0; offset+width <= len(lanes); offset += width {
			s.factory[fmt.Sprint("PORT|Ethernet", first+offset)] = configdb.Fields{
				"lanes": strings.Join(lanes[offset:offset+width], ","), "index": index, "speed": mode[2] + "000",
			}
		}
	}
}
