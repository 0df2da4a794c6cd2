package fabric

import (
	"net"
	"path/filepath"
	"strings"
	"testing"

	"ucentral-agent/internal/testenv"
)

func TestReplacingAMACLeavesEveryOtherByte(t *testing.T) {
	text := "\ufeffHall 2\r\nhostname;mac;role;rail\r\n# spare below\r\nleaf-1; \"0200.0000.0011\";leaf;1\r\nleaf-2;02:00:00:00:00:12;leaf;2\r\n"
	path := filepath.Join(t.TempDir(), "inventory.csv")
	testenv.WriteFile(t, path, text, 0o644)
	leaf := ReadInventory(File{Content: []byte(text)}).Find("leaf-1")
	err := ReplaceMAC(path, leaf, net.HardwareAddr{2, 0, 0, 0, 0, 0x99}, true)
	if found := string(testenv.ReadFile(t, path)); err != nil || found != strings.Replace(text, "0200.0000.0011", "02:00:00:00:00:99", 1) {
		t.Errorf("%v\n%s", err, found)
	}
	if ReplaceMAC(path, leaf, leaf.MAC, false) == nil {
		t.Error("it found a MAC that is gone")
	}
}
