package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Models returns a directory with SONiC's YANG models, and the proposed ARS model if asked for.
func Models(t testing.TB, withARS bool) string {
	t.Helper()
	stock := Reference(t, "data/sonic/yang")
	if !withARS {
		return stock
	}
	files, _ := filepath.Glob(filepath.Join(stock, "*.yang"))
	dir := t.TempDir()
	for _, file := range append(files, Reference(t, "data/sonic/yang-ars/sonic-ars.yang")) {
		if err := os.Symlink(file, filepath.Join(dir, filepath.Base(file))); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// CheckYANG fails the test unless a config_db.json is valid by the models in dir, as yanglint judges.
func CheckYANG(t testing.TB, dir string, configDB []byte) {
	t.Helper()
	Program(t, "yanglint")
	file := filepath.Join(t.TempDir(), "config_db.json")
	WriteFile(t, file, string(configDB), 0o644)
	output, err := exec.Command(Program(t, "python3"), Reference(t, "tools/yangcheck.py"), "--strict", dir, file).CombinedOutput()
	if err != nil {
		t.Errorf("yangcheck: %v\n%s", err, output)
	}
}
