package controller

import (
	"encoding/json"
	"fmt"
	"slices"
)

// validate refuses the values that a fabric is likely to want and the gateway's switch schema does not allow
// (src/framework/ConfigurationValidator.cpp). The gateway checks many more keys.
func validate(text []byte) error {
	type interval struct{ Interval *float64 }
	var document struct {
		Ethernet   []struct{ Speed *float64 }
		Interfaces []struct {
			MTU  *float64
			VLAN struct{ ID *float64 }
		}
		Metrics struct{ Statistics, Health interval }
	}
	err := json.Unmarshal(text, &document)
	if err != nil {
		return err
	}
	for i, port := range document.Ethernet {
		if port.Speed != nil && !slices.Contains([]float64{10, 100, 1000, 2500, 5000, 10000, 25000, 100000}, *port.Speed) {
			return fmt.Errorf("[ethernet][%d][speed]: Failed to match against any enum values", i)
		}
	}
	for i, entry := range document.Interfaces {
		if entry.MTU != nil && (*entry.MTU < 1280 || *entry.MTU > 1500) {
			return fmt.Errorf("[interfaces][%d][mtu]: Expected a number from 1280 to 1500", i)
		}
		if entry.VLAN.ID != nil && *entry.VLAN.ID > 4050 {
			return fmt.Errorf("[interfaces][%d][vlan][id]: Expected a number of at most 4050", i)
		}
	}
	for name, report := range map[string]interval{"statistics": document.Metrics.Statistics, "health": document.Metrics.Health} {
		if report.Interval != nil && *report.Interval < 60 {
			return fmt.Errorf("[metrics][%s][interval]: Expected a number of at least 60", name)
		}
	}
	return nil
}
