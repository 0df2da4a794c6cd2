package telemetry

import (
	"encoding/json"
	"math"
)

// Gauge is a measurement that may be absent. Optical power without light is a valid -Inf dBm.
type Gauge struct {
	Value float64
	Valid bool
}

// Known returns a gauge that is present.
func Known(value float64) Gauge { return Gauge{Value: value, Valid: true} }

// Finite reports whether there is a number that JSON can carry.
func (g Gauge) Finite() bool { return g.Valid && !math.IsInf(g.Value, 0) && !math.IsNaN(g.Value) }

// IsZero makes omitzero leave out what JSON cannot carry, and keep a measured 0.
func (g Gauge) IsZero() bool { return !g.Finite() }

// AtLeast reports whether the gauge is present and has reached limit.
func (g Gauge) AtLeast(limit float64) bool { return g.Valid && g.Value >= limit }

// Below reports whether the gauge is present and under limit.
func (g Gauge) Below(limit float64) bool { return g.Valid && g.Value < limit }

// Times scales the gauge.
func (g Gauge) Times(factor float64) Gauge { return Gauge{Value: g.Value * factor, Valid: g.Valid} }

// MarshalJSON writes a number, or null.
func (g Gauge) MarshalJSON() ([]byte, error) {
	if !g.Finite() {
		return []byte("null"), nil
	}
	return json.Marshal(g.Value)
}

// UnmarshalJSON reads a number, or null.
func (g *Gauge) UnmarshalJSON(text []byte) error {
	var value *float64
	if err := json.Unmarshal(text, &value); err != nil {
		return err
	}
	*g = Gauge{}
	if value != nil {
		*g = Known(*value)
	}
	return nil
}
