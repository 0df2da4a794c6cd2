package hosts

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/fabric"
)

// writtenName is the record by which a run tells its own files from the user's.
const writtenName = "hosts.lock"

type written struct {
	Format int `json:"format"`
	// Digests is by path. While a run replaces a file, and after one that was cut short, that has more than one.
	Digests map[string][]string `json:"digests"`
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:16])
}

// folder is the output. Its root lets no link, and no path of the record, lead outside it.
type folder struct {
	root *os.Root
	// earlier has the digests of the record, wanted those of the plan, and found those of the files that exist.
	earlier, wanted map[string][]string
	found           map[string]string
}

// Write brings dir up to date, and returns the servers whose files it has removed. Only force replaces or removes a file that was edited.
func (p *Plan) Write(dir string, force bool) (removed []string, err error) {
	out, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	defer out.root.Close()
	for f := range p.files {
		out.wanted[f.path] = []string{digest(f.content)}
	}
	both := out.both()
	edited, err := out.survey(both)
	if err != nil {
		return nil, fmt.Errorf("nothing was written: in %s, %w", dir, err)
	}
	if len(edited) > 0 && !force {
		return nil, fmt.Errorf("nothing was written: in %s, %s may have been edited, and would be replaced or removed; "+
			"move the edits into the intent or into files of your own, or give them up with --force", dir, configdb.Brief(edited))
	}

	// The records come first, so that no file holds an address, or has a content, that they lack.
	err = errors.Join(p.saveAddresses(), out.record(both))
	if err != nil {
		return nil, err
	}
	removed, err = out.removeStale()
	if err != nil {
		return nil, err
	}
	for f := range p.files {
		if err := out.put(f); err != nil {
			return nil, err
		}
	}
	p.noteAbout(out.existing(removed), "folders of servers that are gone stay, since they hold other files")
	return removed, out.record(out.wanted)
}

func openFolder(dir string) (*folder, error) {
	var record written
	recordPath := filepath.Join(dir, writtenName)
	if err := fabric.ReadRecord(recordPath, &record); err != nil {
		return nil, fmt.Errorf("%s: %w; restore it, or name another folder", recordPath, err)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	return &folder{root, record.Digests, map[string][]string{}, map[string]string{}}, err
}

// both returns the digests of the record and the plan together.
func (out *folder) both() map[string][]string {
	both := maps.Clone(out.wanted)
	for name, digests := range out.earlier {
		both[name] = slices.Compact(slices.Concat(digests, both[name]))
	}
	return both
}

// survey reads the files that have digests, and returns those that match none.
func (out *folder) survey(known map[string][]string) (edited []string, err error) {
	for name, digests := range known {
		content, err := out.root.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		out.found[name] = digest(content)
		if !slices.Contains(digests, out.found[name]) {
			edited = append(edited, name)
		}
	}
	slices.Sort(edited)
	return edited, nil
}

func (out *folder) record(digests map[string][]string) error {
	return fabric.WriteRecord(filepath.Join(out.root.Name(), writtenName), written{fabric.RecordFormat, digests})
}

// removeStale returns the folders that it has taken files from.
func (out *folder) removeStale() ([]string, error) {
	folders := map[string]bool{}
	for name := range out.found {
		if out.wanted[name] != nil {
			continue
		}
		if err := out.root.Remove(name); err != nil {
			return nil, err
		}
		folders[path.Dir(name)] = true
	}
	for name := range folders {
		_ = out.root.Remove(name) // it stays if the user has files in it
	}
	return slices.Sorted(maps.Keys(folders)), nil
}

func (out *folder) existing(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, err := out.root.Stat(name)
		return err != nil
	})
}

// put leaves a file that is right as it is. The others can be made again, so they are not synced one by one.
func (out *folder) put(f file) error {
	if out.found[f.path] == out.wanted[f.path][0] {
		return nil
	}
	if err := out.root.MkdirAll(path.Dir(f.path), 0o755); err != nil {
		return err
	}
	// Writing in place would follow a link into another file.
	if err := out.root.Remove(f.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return out.root.WriteFile(f.path, f.content, f.mode)
}
