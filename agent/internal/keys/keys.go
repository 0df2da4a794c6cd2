// Package keys keeps the private keys readable by their owner alone. It changes nothing but their mode.
package keys

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/internal/sonic"
)

// look is short, since a key is often copied onto a running switch.
const look = time.Second

// Guard works until ctx ends. names are the keys' paths on the switch.
func Guard(ctx context.Context, host sonic.Host, raised *alarms.Set, names ...string) {
	for {
		var exposed error
		for _, name := range names {
			exposed = errors.Join(exposed, protect(host, name, raised.Log))
		}
		raised.Set(alarms.Key, exposed)
		if !wait.Sleep(ctx, look) {
			return
		}
	}
}

func protect(host sonic.Host, name string, log *alarms.Log) error {
	path := host.Path(name)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode().Perm()&0o077 == 0 {
		return nil //nolint:nilerr // whoever needs a key says that it is missing
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return fmt.Errorf("others can read the private key: %w; run chmod 600 on it", err)
	}
	log.Warningf("%s had the mode %o, so others could read it; it is now 600", name, info.Mode().Perm())
	return nil
}
