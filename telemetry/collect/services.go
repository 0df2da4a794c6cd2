package collect

import (
	"context"
	"slices"

	"ucentral-agent/configdb"
	"ucentral-agent/telemetry"
)

// readServices takes system-health's verdicts, and adds the features that featured could not start.
func (c *Collector) readServices(ctx context.Context) error {
	var services []telemetry.Service
	listed := func(name string) bool {
		return slices.ContainsFunc(services, func(s telemetry.Service) bool { return s.Name == name })
	}
	if err := c.eachPart(ctx, serviceTable, []string{"service_status", "fail_reason"}, func(name string, r row) {
		services = append(services, telemetry.Service{Name: name, Up: r.is("service_status", "OK"), Reason: r.text("fail_reason")})
	}); err != nil {
		return err
	}
	tableIsGone := len(services) == 0
	var started []string
	if err := c.eachPart(ctx, featureTable, []string{"state"}, func(name string, r row) {
		switch {
		case r.is("state", "failed") && !listed(name):
			services = append(services, telemetry.Service{Name: name, Reason: notStarted})
		case r.is("state", "enabled"):
			started = append(started, name)
		}
	}); err != nil {
		return err
	}
	current := len(services)
	for _, earlier := range c.working.Services {
		mended := earlier.Reason == notStarted && slices.Contains(started, earlier.Name)
		if !earlier.Up && !earlier.Skipped && !mended && !listed(earlier.Name) {
			services = append(services, earlier)
		}
	}
	features, err := readRows(ctx, c.reader, configdb.ConfigDB, featureTable, namesOfDown(services), "state")
	if err != nil {
		return err
	}
	var known []telemetry.Service
	for i, service := range services {
		disabled := features[i].is("state", "disabled") || features[i].is("state", "always_disabled")
		// sysmonitor deletes the row of a unit that is no longer wanted. Any other row that goes says nothing of its service.
		if i >= current && (disabled || !features[i].exists() && !tableIsGone) {
			continue
		}
		service.Skipped = !service.Up && (disabled || c.conditionUnmet(service))
		known = append(known, service)
	}
	c.working.Services = known
	return nil
}

const notStarted = "featured could not start it"

// namesOfDown has an empty name in the place of each service that is up.
func namesOfDown(services []telemetry.Service) []string {
	names := make([]string, len(services))
	for i, service := range services {
		if !service.Up {
			names[i] = service.Name
		}
	}
	return names
}

// conditionUnmet does for older images what system-health's sysmonitor.py has since learned.
func (c *Collector) conditionUnmet(service telemetry.Service) bool {
	switch service.Reason {
	case "exec-condition", "condition-unmet":
		return true
	case "Inactive": // also said of a unit that somebody stopped
		return c.options.Skipped != nil && c.options.Skipped(service.Name)
	}
	return false
}
