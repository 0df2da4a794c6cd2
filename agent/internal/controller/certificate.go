package controller

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"ucentral-agent/agent/internal/alarms"
	"ucentral-agent/internal/ucentral"
)

// filesLook is how often the certificate files are read. A link that is up outlasts whatever happens to them.
const filesLook = 5 * time.Second

// judgeCertificate sets the alarms about the switch's certificate, from what its files hold and what the link last used.
func judgeCertificate(set *alarms.Set, files, link ucentral.Link) {
	expiry := cmp.Or(files.CertificateExpiry, link.CertificateExpiry)
	var expired, unusable error
	if !expiry.IsZero() && !time.Now().Before(expiry) {
		expired = fmt.Errorf("this switch's certificate expired on %s, so it cannot connect to the controller anew: renew it, unless the clock is wrong",
			expiry.UTC().Format("2006-01-02 15:04 MST"))
	}
	if files.Problem != "" && files.ProblemCode != ucentral.CertificateExpired {
		unusable = errors.New("the next connection to the controller would fail: " + files.Problem)
	}
	set.Set(alarms.Expired, expired) // first, so that the warning never clears with nothing in its place
	set.Set(alarms.Unusable, unusable)
	set.Set(alarms.Expiry, ucentral.CheckExpiry(expiry))
}
