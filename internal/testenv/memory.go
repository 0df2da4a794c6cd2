package testenv

import "runtime"

// AllocatedMiB returns how much the program allocates while work runs, garbage included.
// Unlike time, that does not depend on how busy the machine is.
func AllocatedMiB(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int((after.TotalAlloc - before.TotalAlloc) >> 20)
}
