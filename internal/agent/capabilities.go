package agent

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"ucentral-agent/internal/ars"
	"ucentral-agent/internal/bgp"
	"ucentral-agent/internal/configdb"
	"ucentral-agent/internal/forwarding"
	"ucentral-agent/internal/ports"
	"ucentral-agent/internal/ptp"
)

const (
	// modelPatience is how long a connection waits for a model that neither Redis nor the saved configuration gives.
	modelPatience = 15 * time.Second
	// capabilitiesLook is how often complete capabilities are compared with the switch.
	capabilitiesLook = time.Minute
)

// Describe returns the capabilities. Without Redis it still answers, so that the switch can be reached.
func (d device) Describe(ctx context.Context) (string, map[string]any) {
	firmware := strings.TrimSpace("SONiC "+d.host.Version().Build) + ", ucentral-agent " + d.version
	var capabilities map[string]any
	// The gateway keeps the model of the first connect for good.
	_, _ = poll(ctx, modelPatience, func() (bool, error) {
		var err error
		capabilities, err = d.capabilities(ctx)
		if err == nil {
			return true, nil
		}
		saved, _ := d.host.SavedConfig() // a switch at its first boot has none
		capabilities = identityOf(saved)
		capabilities["third-party"] = map[string]any{"fabric": map[string]any{"version": 1, "problem": err.Error()}}
		return capabilities["hw-sku"] != nil, nil
	})
	capabilities["firmware"] = firmware
	return firmware, capabilities
}

func describeInterval(announced map[string]any) time.Duration {
	if announced["port-list"] == nil {
		return linkLook
	}
	return capabilitiesLook
}

// followCapabilities announces the switch anew once Redis or swss has come up, or a breakout has changed its ports.
func (d device) followCapabilities(ctx context.Context) {
	current, err := d.capabilities(ctx)
	if err == nil && !reflect.DeepEqual(lasting(current), lasting(d.link.Announced())) {
		d.link.Reannounce()
	}
}

// lasting leaves out the firmware, which a running agent keeps, and the speeds, which any push may change.
func lasting(capabilities map[string]any) map[string]any {
	kept := map[string]any{}
	maps.Copy(kept, capabilities)
	delete(kept, "firmware")
	list, _ := kept["port-list"].([]map[string]any)
	var names []any
	for _, port := range list {
		names = append(names, port["name"])
	}
	kept["port-list"] = names
	return kept
}

func identityOf(db configdb.DB) map[string]any {
	capabilities := map[string]any{"model": "SONiC", "compatible": "sonic"}
	for key, field := range map[string]string{"model": "hwsku", "hw-sku": "hwsku", "compatible": "platform", "base-mac": "mac"} {
		if value := db[configdb.Metadata][field]; value != "" {
			capabilities[key] = value
		}
	}
	return capabilities
}

func (d device) capabilities(ctx context.Context) (map[string]any, error) {
	ctx, cancel := context.WithTimeout(ctx, statusPatience)
	defer cancel()
	live, err := d.redis.ReadConfig(ctx)
	if err != nil {
		return nil, err
	}
	facts, _, err := d.gather(ctx, live, configdb.Learned{}, nil)
	if err != nil {
		return nil, err
	}
	capabilities := identityOf(live)
	list, number := []map[string]any{}, 0
	for i, port := range facts.Ports.All {
		if i == 0 || port.Index != facts.Ports.All[i-1].Index {
			number++
		}
		list = append(list, map[string]any{"name": port.Name, "front-panel-number": number, "alias": port.Alias, "speed": port.Speed})
	}
	model, bufferModel := facts.Image.Model, "traditional"
	if live.DynamicBuffers() {
		bufferModel = "dynamic"
	}
	capabilities["port-list"] = list
	capabilities["supported-features"] = d.supportedFeatures(facts)
	capabilities["third-party"] = map[string]any{"fabric": map[string]any{
		"version": 1, "buffer-model": bufferModel,
		"features": map[string]bool{
			"roce":      model.HasRow("PORT_QOS_MAP|Ethernet0") && live.Has("BUFFER_POOL|ingress_lossless_pool"),
			"bgp":       model.HasRow(configdb.BGPGlobals),
			"ars":       ars.Unavailable(facts) == "",
			"ptp":       slices.Contains(facts.Timing.Programs, ptp.PTP4L),
			"lags":      model.HasRow("PORTCHANNEL|any"),
			"mclag":     ports.MCLAGUnavailable(facts) == "",
			"multicast": ports.SnoopingUnavailable(facts) == "",
			"evpn":      bgp.EVPNUnavailable(facts) == "",
			"hash":      forwarding.HashUnavailable(facts) == "",
			"trimming":  forwarding.TrimmingUnavailable(facts) == "",
			"pinning":   forwarding.PinningUnavailable(facts) == "",
		},
	}}
	return capabilities, nil
}

// supportedFeatures lists what this switch serves, in the words of the capabilities schema.
func (d device) supportedFeatures(facts *configdb.Facts) []string {
	model, features := facts.Image.Model, []string{"VLAN", "Jumbo-Frames", "SVI-StaticIPv4", "Interface-StaticIPv4"}
	add := func(served bool, names ...string) {
		if served {
			features = append(features, names...)
		}
	}
	add(model.HasRow("STATIC_ROUTE|default|0.0.0.0/0"), "Routing-IPv4-Nexthop", "Routing-IPv4-Route-Blackhole")
	add(model.HasRow("PORTCHANNEL|any"), "Link-Aggregation-LACP")
	add(ports.SnoopingUnavailable(facts) == "",
		"Routing-IPv4-Multicast-IGMP-Snooping", "Routing-IPv4-Multicast-IGMP-Querier", "Routing-IPv4-Multicast-IGMP-Static")
	add(model.HasRow("NTP_SERVER|any"), "Service-NTP", "Service-NTP-Client")
	add(model.HasRow("SYSLOG_SERVER|any"), "Service-Syslog")
	add(slices.Contains(d.settings.AllowCommands, "upgrade"), "System-SwUpdate")
	return features
}
