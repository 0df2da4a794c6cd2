package agent

import "runtime/debug"

// The sweeps make garbage all day, and at Go's default the heap would stay at twice its contents.
// A push is short and is timed, so it gets that room.
const (
	restingGCPercent = 25
	pushingGCPercent = 100
)

func spareMemory() { debug.SetGCPercent(restingGCPercent) }

func spareTime() { debug.SetGCPercent(pushingGCPercent) }
