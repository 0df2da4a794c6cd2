package hwsku

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"ucentral-agent/configdb"
)

// patience allows for Python on a switch's slow CPU.
const patience = 30 * time.Second

//go:embed render.py
var script string

// noJinja is the script's exit status where Python lacks Jinja2.
const noJinja = 3

var (
	errNoRenderer = errors.New("there is no sonic-cfggen here, and no python3 with Jinja2 (Debian's python3-jinja2)")
	errNoAnswer   = errors.New("they took too long")
)

// run renders templates, and returns the rows of them all.
func (f Folder) run(ctx context.Context, templates []string, variables map[string]any) (configdb.DB, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	input, err := json.Marshal(variables)
	if err != nil {
		return nil, err
	}
	cmd := f.command(ctx, templates)
	cmd.Stdin, cmd.WaitDelay = bytes.NewReader(input), time.Second
	output, err := cmd.Output()
	exit, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(err, exec.ErrNotFound) || failed && exit.ExitCode() == noJinja:
		return nil, errNoRenderer
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%w: %s did not end", errNoAnswer, filepath.Base(cmd.Path))
	case failed: // the cause is the last line of Python's traceback
		said := strings.TrimSpace(string(exit.Stderr))
		return nil, fmt.Errorf("%.200s", said[strings.LastIndex(said, "\n")+1:])
	case err != nil:
		return nil, err
	}
	return parse(output)
}

// command is SONiC's own program where the host has it. Away from the switch, Jinja2 is set up as that program does it.
func (f Folder) command(ctx context.Context, templates []string) *exec.Cmd {
	if cfggen, err := f.Host.Find("sonic-cfggen"); err == nil {
		args := []string{"-j", "/dev/stdin"}
		for _, template := range templates {
			args = append(args, "-t", template)
		}
		return exec.CommandContext(ctx, cfggen, args...)
	}
	// The templates include SONiC's own, which an image and a checkout of sonic-buildimage keep in different places.
	inCheckout := filepath.Join(f.Dir, "../../../../files/build_templates")
	args := []string{"-I", "-c", script, f.Host.Path("usr/share/sonic/templates"), inCheckout}
	python, err := f.Host.Find("python3")
	if err != nil {
		python = "python3"
	}
	return exec.CommandContext(ctx, python, append(args, templates...)...)
}

// parse reads one JSON object for each template. As in Python, the last of two like keys counts.
func parse(output []byte) (configdb.DB, error) {
	tables, decoder := map[string]json.RawMessage{}, json.NewDecoder(bytes.NewReader(output))
	for {
		var more map[string]map[string]any
		err := decoder.Decode(&more)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("their output is not JSON: %w", err)
		}
		for table, rows := range more {
			tables[table], _ = json.Marshal(rows) // it was JSON a moment ago
		}
	}
	text, _ := json.Marshal(tables)
	return configdb.ParseJSON(text)
}
