package monitor

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"ucentral-agent/internal/explain"
)

// handoverInterval is the longest that the file lags behind. It is written at once when a finding starts or ends.
const handoverInterval = 5 * time.Second

// handoverFile carries the engine's memory over a restart of the agent.
type handoverFile struct {
	path    string
	content []byte
	checked time.Time
	turns   uint64
}

func (m *Monitor) takeOver() {
	if m.handover.path == "" {
		return
	}
	var earlier explain.Handover
	text, err := os.ReadFile(m.handover.path)
	if err == nil {
		err = json.Unmarshal(text, &earlier)
	}
	switch {
	case err == nil:
		m.engine.TakeOver(earlier)
	case !errors.Is(err, fs.ErrNotExist):
		m.options.Log.Warn("the findings from before this start cannot be read", "file", m.handover.path, "error", err)
	}
}

func (m *Monitor) handOver(now time.Time) {
	file, turns := &m.handover, m.engine.Turns()
	if file.path == "" || turns == file.turns && now.Sub(file.checked) < handoverInterval {
		return
	}
	file.checked, file.turns = now, turns
	content, err := json.Marshal(m.engine.Handover())
	if err == nil && !bytes.Equal(content, file.content) {
		err = replace(file.path, content)
	}
	if err != nil {
		m.options.Log.Debug("the findings cannot be kept for the next start", "error", err)
		return
	}
	file.content = content
}

// replace does not sync, which could hold up the sweep. The file is of no use after a power cut.
func replace(path string, content []byte) error {
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Standing returns the subjects of a code's findings, also those from before this start that may yet show again.
func (m *Monitor) Standing(code explain.Code) []string {
	var subjects []string
	for _, f := range m.engine.Handover().Findings {
		if f.Code == code {
			subjects = append(subjects, f.Subject)
		}
	}
	return subjects
}
