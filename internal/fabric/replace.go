package fabric

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"

	"ucentral-agent/internal/atomicfile"
)

var inventoryCell = regexp.MustCompile(`[^,;|\t"\r\n]+`)

// ReplaceMAC gives a switch another MAC in the inventory's file, and leaves every other byte. Without write, it only finds out whether it could.
func ReplaceMAC(path string, s *Device, mac net.HardwareAddr, write bool) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(target)
	if err != nil {
		return err
	}
	found := 0
	text = inventoryCell.ReplaceAllFunc(text, func(cell []byte) []byte {
		if held, err := ParseMAC(string(bytes.TrimSpace(cell))); err != nil || !bytes.Equal(held, s.MAC) {
			return cell
		}
		found++
		return bytes.Replace(cell, bytes.TrimSpace(cell), []byte(mac.String()), 1)
	})
	if found != 1 {
		return fmt.Errorf("%s:%d: cannot tell where the MAC stands in this file; write %s there yourself, and run replace without it", path, s.line, mac)
	}
	if !write {
		return nil
	}
	return atomicfile.Write(target, text, info.Mode().Perm())
}
