package sonic

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"

	"ucentral-agent/configdb"
)

// Version is what /etc/sonic/sonic_version.yml says.
type Version struct {
	Build   string `yaml:"build_version"`
	Release string `yaml:"release"`
	Branch  string `yaml:"branch"`
	ASIC    string `yaml:"asic_type"`
}

// Version returns the image's version; its fields are empty where the image does not say.
func (h Host) Version() Version {
	var version Version
	text, _ := os.ReadFile(h.Path("etc/sonic/sonic_version.yml"))
	_ = yaml.Unmarshal(text, &version)
	return version
}

var releaseBranch = regexp.MustCompile(`^20\d{4}`)

// Number returns the release branch as a number, such as 202411, or 0 for master.
func (v Version) Number() int {
	for _, text := range []string{v.Release, v.Branch, v.Build} {
		if number, err := strconv.Atoi(releaseBranch.FindString(text)); err == nil {
			return number
		}
	}
	return 0
}

// HWSKUDir returns the directory of the platform files that CONFIG_DB names.
func (h Host) HWSKUDir(db configdb.DB) string {
	metadata := db[configdb.Metadata]
	return h.Path("usr/share/sonic/device", metadata["platform"], metadata["hwsku"])
}

// HeadroomTable returns the text of a directory's pg_profile_lookup.ini, or "" if it has none.
func HeadroomTable(hwskuDir string) (string, error) {
	text, err := os.ReadFile(filepath.Join(hwskuDir, "pg_profile_lookup.ini"))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(text), err
}

// PlatformFile returns the text of the platform.json above an HwSKU's directory, or of a copy in it, or "" if there is none.
func PlatformFile(hwskuDir string) (string, error) {
	for _, dir := range []string{hwskuDir, filepath.Dir(hwskuDir)} {
		text, err := os.ReadFile(filepath.Join(dir, "platform.json"))
		if !errors.Is(err, fs.ErrNotExist) {
			return string(text), err
		}
	}
	return "", nil
}

// ModelDir is where an image keeps its YANG models.
const ModelDir = "usr/local/yang-models"

// Models keeps a host's models parsed, and reads them again when a package adds or removes one.
type Models struct {
	Host Host

	mu       sync.Mutex
	model    *configdb.Model
	modified time.Time
}

// Get returns the models, or nil if the image has none.
func (m *Models) Get() (*configdb.Model, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	dir := m.Host.Path(ModelDir)
	var modified time.Time
	if info, err := os.Stat(dir); err == nil {
		modified = info.ModTime()
	}
	if !modified.Equal(m.modified) {
		model, err := configdb.LoadModel(os.DirFS(dir))
		if err != nil {
			return nil, err
		}
		m.model, m.modified = model, modified
	}
	return m.model, nil
}

// ErrMultiASIC reports a switch with one Redis per ASIC.
var ErrMultiASIC = errors.New("this is a multi-ASIC switch (database_global.json lists ASIC namespaces); only single-ASIC switches are supported")
