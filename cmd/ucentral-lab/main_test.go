package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"ucentral-agent/internal/lab"
	"ucentral-agent/internal/lab/frr"
	"ucentral-agent/internal/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"ucentral-lab": main})
}

func TestScripts(t *testing.T) {
	for _, program := range []string{"redis-server", "vtysh", filepath.Join(frr.DaemonDir, "bgpd"), "ping", "ip"} {
		testenv.Program(t, program)
	}
	if exec.Command(testenv.Program(t, "unshare"), "--map-root-user", "--net", "true").Run() != nil && os.Geteuid() != 0 {
		testenv.Missing(t, "the right to make namespaces")
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			// The script's own directory is too long a path for sockets.
			dir, err := os.MkdirTemp("", "lab")
			env.Setenv("UCENTRAL_LAB_DIR", dir)
			env.Defer(func() {
				_ = lab.Down(context.Background(), dir)
				_ = os.RemoveAll(dir)
			})
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// eventually repeats a program until it succeeds or, negated, until it fails.
			"eventually": func(ts *testscript.TestScript, negated bool, args []string) {
				deadline := time.Now().Add(time.Minute)
				for (ts.Exec(args[0], args[1:]...) != nil) != negated {
					if time.Now().After(deadline) {
						ts.Fatalf("gave up waiting")
					}
					time.Sleep(100 * time.Millisecond)
				}
			},
		},
	})
}
