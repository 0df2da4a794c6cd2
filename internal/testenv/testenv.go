// Package testenv gives tests the real parts that they run on.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

// Missing skips a test that lacks something. Under CI=true nothing may be skipped, so there it fails.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("missing under CI: %s", what)
	}
	t.Skipf("missing: %s", what)
}

// Repo returns a path in the checkout.
func Repo(parts ...string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(here), "..", "..", filepath.Join(parts...))
}

// Reference returns a path in the reference material: REFERENCE_DIR, by default ../shared.
func Reference(t testing.TB, parts ...string) string {
	t.Helper()
	dir := os.Getenv("REFERENCE_DIR")
	if dir == "" {
		dir = "../shared"
	}
	if !filepath.IsAbs(dir) {
		dir = Repo(dir)
	}
	if _, err := os.Stat(dir); err != nil {
		Missing(t, "reference material in "+dir+" (set REFERENCE_DIR)")
	}
	return filepath.Join(dir, filepath.Join(parts...))
}

// Program returns the path of an installed program.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "the program "+name)
	}
	return path
}

// ReadFile returns a file's content.
func ReadFile(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// WriteFile writes a file, making its directory if need be.
func WriteFile(t testing.TB, path, content string, mode os.FileMode) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), mode); err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until check returns nil. The deadline only ends a hung test: it asserts no speed.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for {
		start := time.Now()
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting: %v", err)
		}
		time.Sleep(min(10*time.Millisecond+2*time.Since(start), time.Second)) // a costly check leaves the CPU to what it waits for
	}
}

// Golden fails unless a file holds some text. With UPDATE_GOLDEN=1 it writes the file.
func Golden(t testing.TB, path string, text []byte) {
	t.Helper()
	if os.Getenv("UPDATE_GOLDEN") != "" {
		WriteFile(t, path, string(text), 0o644)
	}
	recorded, found := strings.Split(string(ReadFile(t, path)), "\n"), strings.Split(string(text)+"\n", "\n")
	for i, line := range append(recorded, "") {
		if i >= len(found) || found[i] != line {
			t.Fatalf("%s differs from line %d on: %q became %q; if that is meant, run the test with UPDATE_GOLDEN=1", path, i+1, line, found[min(i, len(found)-1)])
		}
	}
}
