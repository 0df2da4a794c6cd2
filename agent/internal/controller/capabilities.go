package controller

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"ucentral-agent/agent/internal/wait"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/answer"
	"ucentral-agent/internal/document"
)

const (
	// modelPatience is how long a connection waits for a model that neither Redis nor the saved configuration gives.
	modelPatience = 15 * time.Second
	// capabilitiesLook is how often complete capabilities are compared with the switch.
	capabilitiesLook = time.Minute
)

// Describe returns the capabilities. Without Redis it still answers, so that the switch can be reached.
func (d *Device) Describe(ctx context.Context) (string, map[string]any) {
	firmware := strings.TrimSpace("SONiC "+d.Host.Version().Build) + ", ucentral-agent " + d.Facts.Version
	var capabilities map[string]any
	// The gateway keeps the model of the first connect for good.
	wait.Sleeper(wait.Sleep).Until(ctx, modelPatience, func() answer.Answer {
		var err error
		capabilities, err = d.capabilities(ctx)
		if err == nil {
			return answer.Good()
		}
		saved, _ := d.Host.SavedConfig() // a switch at its first boot has none
		capabilities = identityOf(saved)
		capabilities["third-party"] = map[string]any{"fabric": map[string]any{"version": 1, "problem": err.Error()}}
		if capabilities["hw-sku"] == nil {
			return answer.Of(err)
		}
		return answer.Good()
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
func (d *Device) followCapabilities(ctx context.Context) {
	current, err := d.capabilities(ctx)
	if err == nil && !reflect.DeepEqual(lasting(current), lasting(d.Link.Announced())) {
		d.Link.Reannounce()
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

func (d *Device) capabilities(ctx context.Context) (map[string]any, error) {
	ctx, cancel := context.WithTimeout(ctx, wait.ForReading)
	defer cancel()
	live, err := d.Databases.ReadConfig(ctx)
	if err != nil {
		return nil, err
	}
	known, _, err := d.Facts.ForPush(ctx, live, &d.Writer.Snapshot().State.Intent)
	if err != nil {
		return nil, err
	}
	capabilities := identityOf(live)
	list, number := []map[string]any{}, 0
	for i, port := range known.Ports.All {
		if i == 0 || port.Index != known.Ports.All[i-1].Index {
			number++
		}
		list = append(list, map[string]any{"name": port.Name, "front-panel-number": number, "alias": port.Alias, "speed": port.Speed})
	}
	bufferModel := "traditional"
	if live.DynamicBuffers() {
		bufferModel = "dynamic"
	}
	available, announced := document.Served(known)
	if slices.Contains(d.Settings.AllowCommands, "upgrade") {
		announced = append(announced, "System-SwUpdate")
	}
	capabilities["port-list"] = list
	capabilities["supported-features"] = announced
	capabilities["third-party"] = map[string]any{"fabric": map[string]any{"version": 1, "buffer-model": bufferModel, "features": available}}
	return capabilities, nil
}
