package ports

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"ucentral-agent/internal/jsondoc"
)

// Limits of a speed, in Mb/s.
const leastSpeed, mostSpeed = 10, 1_600_000

// speedWithUnit allows one decimal, since "1.600G" has two readings.
var speedWithUnit = regexp.MustCompile(`^(\d{1,7}(?:\.\d)?) ?([mgt])(?:e|be?|bps|b/s|bit(?:/s)?)?$`)

// Megabits reads a speed that has a unit, such as 100G, 2.5 Gb/s or 400GbE.
func Megabits(text string) (megabits int64, hasUnit bool) {
	match := speedWithUnit.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return 0, false
	}
	amount, _ := strconv.ParseFloat(match[1], 64) // it is digits
	return int64(math.Round(amount * map[string]float64{"m": 1, "g": 1e3, "t": 1e6}[match[2]])), true
}

// readSpeed returns Mb/s, or 0 for a speed that is absent or wrong.
func readSpeed(speed jsondoc.Value) int64 {
	text, _ := speed.Plain().(string)
	megabits, hasUnit := Megabits(text)
	if !hasUnit {
		megabits = speed.Quiet().Int(leastSpeed, mostSpeed, 0)
	}
	if speed.Present() && (megabits < leastSpeed || megabits > mostSpeed) {
		speed.Expected("a whole number from 10 to 1600000 in Mb/s, or a speed such as 100G")
		return 0
	}
	return megabits
}
