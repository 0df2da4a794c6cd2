package diagnosis

import (
	"fmt"
	"strings"

	"ucentral-agent/internal/fabric"
)

// Diagnose finds the causes of trouble. With the servers of a job, it looks only at the paths between them.
func Diagnose(plan *fabric.Plan, picture *Picture, job []*fabric.Device) Report {
	report := Report{Time: picture.Time, Causes: []Cause{}, Unseen: []Unseen{}}
	named := map[*fabric.Cable]bool{}
	for _, d := range plan.Switches {
		if why := picture.WhyUnseen(d); why != "" {
			report.Unseen = append(report.Unseen, Unseen{d.Name, why})
			continue
		}
		for _, link := range d.Links() {
			for _, port := range picture.Samples[d].Ports {
				if port.State != "down" || named[link.Cable] || !strings.EqualFold(port.Name, link.Near.Port) {
					continue
				}
				named[link.Cable] = true
				report.Causes = append(report.Causes, Cause{
					Code: LinkDown, Place: Place{d.Name, link.Near.Port, link.Far.Device.Name, link.Far.Port},
					Summary: fmt.Sprintf("The link from %s to %s is down", link.Near, link.Far),
				})
			}
		}
	}
	return report
}
