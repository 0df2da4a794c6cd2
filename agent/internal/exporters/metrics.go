package exporters

import (
	"context"
	"net/http"

	"ucentral-agent/internal/api"
	"ucentral-agent/telemetry/prom"
)

func (e Ports) metricsHandler() http.Handler {
	return prom.Handler(func(ctx context.Context) prom.Scrape {
		o := e.Status.Overview(ctx)
		scrape := prom.Scrape{Source: o, Families: e.ownMetrics(o.Status)}
		if e.INT != nil {
			scrape.More = e.INT.WriteMetrics
		}
		return scrape
	})
}

// ownMetrics describes the agent itself.
func (e Ports) ownMetrics(now api.Status) []prom.Family {
	sections := prom.Family{Name: "ucentral_section_state", Help: "How far each section of the document has taken effect."}
	for _, section := range now.Sections {
		sections.Samples = append(sections.Samples, prom.Sample{Labels: []string{"section", section.Name, "state", section.State}, Value: 1})
	}
	families := []prom.Family{
		prom.Single("ucentral_agent_info", "The agent's version.", 1, "version", e.Status.Version),
		prom.Single("ucentral_config_revision", "The revision in force.", float64(now.Revision)),
		sections,
	}
	if e.Status.Link == nil {
		return families
	}
	link, connected := e.Status.Link.Link(), 0.0
	if link.Connected {
		connected = 1
	}
	families = append(families,
		prom.Single("ucentral_controller_connected", "Whether the controller is connected.", connected),
		prom.Single("ucentral_controller_dropped_notifications_total", "Notifications that never reached the controller.", float64(link.Dropped)))
	if expiry := link.CertificateExpiry; !expiry.IsZero() {
		families = append(families, prom.Single("ucentral_certificate_expiry_timestamp_seconds", "When the switch's certificate expires.", float64(expiry.Unix())))
	}
	return families
}
