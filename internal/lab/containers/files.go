package containers

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/sonicdb"
)

//go:embed wrappers
var wrappers embed.FS

// OverlaidDirs returns the folders of which each switch gets a private copy. Nothing written there reaches the host.
func OverlaidDirs() []string { return []string{"/usr", "/etc", "/var", "/dev"} }

// Check names what dir lacks.
func Check(dir string) error {
	if os.Geteuid() != 0 {
		return errors.New("SONiC's programs need root")
	}
	if strings.ContainsAny(dir, ",:") {
		return fmt.Errorf("%s cannot be mounted, since its name has a comma or a colon", dir)
	}
	needed := []string{"usr/share/swss", "usr/share/sonic/templates", "usr/local/sonic/frrcfgd", "usr/local/bin/frrcfgd", "usr/local/bin/sonic-cfggen", "etc/sonic/constants.yml"}
	for _, program := range append(managers(), "syncd", "orchagent", "portsyncd", "buffermgrd", "fpmsyncd", "docker_init.sh") {
		needed = append(needed, "usr/bin/"+program)
	}
	var missing []string
	for _, path := range needed {
		if _, err := os.Stat(filepath.Join(dir, path)); err != nil {
			missing = append(missing, path)
		}
	}
	if missing != nil {
		return fmt.Errorf("%s lacks %s", dir, strings.Join(missing, ", "))
	}
	return nil
}

// mountFiles puts SONiC's files, and those of the switch at root, where the programs expect them.
func mountFiles(dir, root string) error {
	scratch, err := os.MkdirTemp("/run", "overlay")
	if err != nil {
		return err
	}
	for _, target := range OverlaidDirs() {
		if err := overlay(target, filepath.Join(dir, target), filepath.Join(scratch, target)); err != nil {
			return err
		}
	}
	if err := unix.Mount("sysfs", "/sys", "sysfs", 0, ""); err != nil {
		return fmt.Errorf("mounting /sys: %w", err)
	}
	for _, path := range []string{"var/run/redis", "var/run/frr", "var/log", "etc/frr"} {
		source := filepath.Join(root, path)
		if err := errors.Join(os.MkdirAll(source, 0o755), bind(source, "/"+path)); err != nil {
			return err
		}
	}
	// The overlay hides the lab's own users.
	err = errors.Join(bind("/run/passwd", "/etc/passwd"), bind("/run/group", "/etc/group"))
	for _, name := range []string{"ip", "bridge", "orchagent"} {
		script, _ := wrappers.ReadFile("wrappers/" + name)
		err = errors.Join(err, os.RemoveAll("/sbin/"+name), os.WriteFile("/sbin/"+name, script, 0o755))
	}
	return errors.Join(err,
		// The lab starts the bgp container's programs itself.
		image.WriteProgram("/", "usr/local/bin/supervisord", "true"),
		image.WriteProgram(root, "usr/local/bin/sonic-cfggen", "/usr/local/bin/sonic-cfggen"),
		image.WriteFile(root, "var/run/redis/sonic-db/database_config.json", databaseConfig(), 0o644))
}

func overlay(target, sonic, scratch string) error {
	lower, upper, work := target, filepath.Join(scratch, "upper"), filepath.Join(scratch, "work")
	if _, err := os.Stat(sonic); err == nil {
		lower = sonic + ":" + target
	}
	if err := errors.Join(os.MkdirAll(upper, 0o755), os.MkdirAll(work, 0o755)); err != nil {
		return err
	}
	if err := unix.Mount("overlay", target, "overlay", 0, "lowerdir="+lower+",upperdir="+upper+",workdir="+work); err != nil {
		return fmt.Errorf("mounting an overlay on %s: %w", target, err)
	}
	return nil
}

func bind(source, target string) error {
	if _, err := os.Stat(target); err != nil {
		if err := os.MkdirAll(target, 0o755); err != nil {
			return err
		}
	}
	if err := unix.Mount(source, target, "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("mounting %s: %w", target, err)
	}
	return nil
}

// addFeatures completes the factory configuration: the bgp container's templates need a FEATURE table.
func addFeatures(root string) error {
	config, err := sonicdb.Load(sonicdb.SavedFile(root))
	if err != nil {
		return err
	}
	config.Set("FEATURE", "bgp", "state", "enabled")
	return config.Save(sonicdb.SavedFile(root))
}

// databaseConfig names every database that one of the programs opens.
func databaseConfig() string {
	var entries []string
	for _, db := range []struct {
		name      string
		id        int
		separator string
	}{
		{"APPL_DB", 0, ":"}, {"ASIC_DB", 1, ":"}, {"COUNTERS_DB", 2, ":"}, {"LOGLEVEL_DB", 3, ":"}, {"CONFIG_DB", 4, "|"},
		{"PFC_WD_DB", 5, ":"}, {"FLEX_COUNTER_DB", 5, ":"}, {"STATE_DB", 6, "|"}, {"GB_ASIC_DB", 9, ":"}, {"GB_COUNTERS_DB", 10, ":"},
		{"GB_FLEX_COUNTER_DB", 11, ":"}, {"APPL_STATE_DB", 14, ":"},
	} {
		entries = append(entries, fmt.Sprintf(`%q: {"id": %d, "separator": %q, "instance": "redis"}`, db.name, db.id, db.separator))
	}
	return fmt.Sprintf(`{"INSTANCES": {"redis": {"hostname": "127.0.0.1", "port": %d, "unix_socket_path": "/var/run/redis/redis.sock"}},
"DATABASES": {%s}, "VERSION": "1.0"}`, RedisPort, strings.Join(entries, ",\n"))
}
