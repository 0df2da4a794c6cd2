package ucentral

import (
	"fmt"
	"time"
)

// expiryWarning is how long before its end a certificate raises an alarm.
const expiryWarning = 30 * 24 * time.Hour

// CheckExpiry returns an error if a certificate that is still valid is about to expire.
func CheckExpiry(expiry time.Time) error {
	if left := time.Until(expiry); left > 0 && left < expiryWarning {
		return fmt.Errorf("this switch's certificate expires on %s, in %.0f days: renew it; new files take effect by themselves",
			expiry.UTC().Format("2006-01-02 15:04 MST"), left.Hours()/24)
	}
	return nil
}
