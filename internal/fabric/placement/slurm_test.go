package placement

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"ucentral-agent/internal/testenv"
)

func TestSlurmsScriptNeverStopsAJob(t *testing.T) {
	const echo = `echo "$UCENTRAL_TOKEN" "$@"`
	for _, c := range []struct{ context, settings, program, want string }{
		{"prolog_slurmctld", "UCENTRAL_TOKEN=t", echo, `^t place --job=7 --for=24h -- gpu-\[1-2\];\$\(x\)\n$`},
		{"prolog_slurmctld", fmt.Sprint("SLURM_JOB_END_TIME=", time.Now().Unix()+1000), echo, `--for=4[56]\d\ds`},
		{"prolog_slurmctld", "SLURM_JOB_END_TIME=4294967295", echo, `--for=7776000s`},
		{"epilog_slurmctld", "", echo, `place --job=7 --end -- gpu-`},
		{"prolog_slurmctld", "", "exit 1", "failed with status 1"},
		{"prolog_slurmctld", "UCENTRAL_TIMEOUT=0.1", "exec sleep 1000", "failed with status 124"},
		{"prolog_slurmctld", `UCENTRAL_TOKEN="unclosed`, echo, "(?i)syntax error|unexpected"},
	} {
		dir := t.TempDir()
		testenv.WriteFile(t, filepath.Join(dir, "settings"), c.settings+"\n", 0o600)
		testenv.WriteFile(t, filepath.Join(dir, "ucentral-fabric"), "#!/bin/sh\n"+c.program+"\n", 0o755)
		testenv.WriteFile(t, filepath.Join(dir, "logger"), "#!/bin/sh\nexec cat\n", 0o755)
		script := exec.Command(testenv.Repo("packaging/slurm/ucentral-place"))
		script.Env = []string{
			"PATH=" + dir, "UCENTRAL_SLURM_SETTINGS=" + dir + "/settings",
			"SLURM_SCRIPT_CONTEXT=" + c.context, "SLURM_JOB_ID=7", "SLURM_JOB_NODELIST=gpu-[1-2];$(x)",
		}
		output, err := script.Output()
		if err != nil || !regexp.MustCompile(c.want).Match(output) {
			t.Errorf("%+v: %v, %s", c, err, output)
		}
	}
}
