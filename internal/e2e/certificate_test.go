package e2e

import (
	"testing"
	"time"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/lab/controller"
)

func TestABadCertificateIsAnAlarmWhileTheOldLinkLasts(t *testing.T) {
	t.Parallel()
	s := newSite(t).online()
	s.file("etc/ucentral/cert.pem", "junk")
	s.awaitAlarm("certificate-unusable")

	s.issue(controller.Identity{Name: serial, NotAfter: time.Now().Add(-time.Minute)})
	s.awaitAlarm("certificate-expired")
	if worst := s.status().Alarms[0]; worst.Code != "certificate-expired" || worst.Severity != api.Critical {
		t.Errorf("the worst alarm is %+v", worst)
	}

	s.issue(controller.Identity{Name: serial})
	s.prints(`"alarms": []`, "status", "--json")
}
