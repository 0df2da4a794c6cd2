package sonic

import (
	"encoding/json"
	"os"
	"time"
)

// RebootCause is what SONiC's determine-reboot-cause found out about the last boot.
type RebootCause struct {
	Cause   string `json:"cause"`
	User    string `json:"user"`
	Time    string `json:"time"`
	Comment string `json:"comment"`
	// Found is when the cause was written, early in this boot.
	Found time.Time `json:"-"`
}

// LastReboot returns the cause of the last boot.
func (h Host) LastReboot() (RebootCause, error) {
	path := h.Path("host/reboot-cause/previous-reboot-cause.json")
	info, err := os.Stat(path)
	if err != nil {
		return RebootCause{}, err
	}
	cause := RebootCause{Found: info.ModTime()}
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &cause)
	}
	return cause, err
}
