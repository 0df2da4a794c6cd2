package image_test

import (
	"os/exec"
	"path/filepath"
	"reflect"
	"testing"

	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/sonicdb"
	"ucentral-agent/internal/testenv"
)

func build(t *testing.T, spec image.Spec) string {
	t.Helper()
	root := t.TempDir()
	if err := image.Build(root, spec); err != nil {
		t.Fatal(err)
	}
	return root
}

func TestFactoryConfigurationPassesSONiCsModels(t *testing.T) {
	testenv.Program(t, "yanglint")
	for _, model := range []string{image.Traditional, image.Dynamic} {
		root := build(t, image.Spec{BufferModel: model, Reference: testenv.Reference(t)})
		output, err := exec.Command(testenv.Program(t, "python3"), testenv.Reference(t, "tools/yangcheck.py"), "--strict",
			filepath.Join(root, image.ModelDir), sonicdb.SavedFile(root)).CombinedOutput()
		if err != nil {
			t.Errorf("%s: %v\n%s", model, err, output)
		}
	}
}

func TestSkeletonsAreYANGAndCoverTheFactoryTables(t *testing.T) {
	for flavour, wantARS := range map[string]bool{image.ARS: true, image.Stock: false} {
		spec := image.Spec{Flavour: flavour, BufferModel: image.Dynamic}
		root := build(t, spec)
		files, _ := filepath.Glob(filepath.Join(root, image.ModelDir, "*.yang"))
		if output, err := exec.Command(testenv.Program(t, "yanglint"), files...).CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
		tables, err := image.ModelledTables(root)
		if err != nil || tables["ARS_PROFILE"] != wantARS {
			t.Errorf("%s: ARS is modelled: %t, %v", flavour, tables["ARS_PROFILE"], err)
		}
		for table := range image.Factory(spec) {
			if !tables[table] {
				t.Errorf("no model of %s", table)
			}
		}
	}
}

func TestSavedFileKeepsListsAndEmptyRows(t *testing.T) {
	config := image.Factory(image.Spec{})
	config.Set("BGP_NEIGHBOR_AF", "default|Ethernet0|ipv4_unicast", "route_map_in@", "A,B", "route_map_out@", "")
	path := filepath.Join(t.TempDir(), "config_db.json")
	if err := config.Save(path); err != nil {
		t.Fatal(err)
	}
	if loaded, err := sonicdb.Load(path); err != nil || !reflect.DeepEqual(loaded, config) {
		t.Errorf("the configuration changed on the way: %v", err)
	}
}
