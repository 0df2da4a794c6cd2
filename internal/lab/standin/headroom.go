package standin

import (
	"math"
	"strconv"

	"ucentral-agent/internal/lab/image"
)

// What the buffer scripts set aside, besides the profiles' own sizes (swss cfgmgr/buffer_pool_mellanox.lua).
const (
	managementPool = 256 << 10
	egressMirror   = 10 << 10
	// portOverhead counts against a port's limit: 4 KiB, its mirror and its management group.
	portOverhead = 24<<10 + image.PipelineBytes
)

// scriptXoff is buffer_headroom_mellanox.lua on the lab's ASIC and traffic pattern: cells of 144 bytes,
// and half of the frames 64 bytes long, the others 1,024.
func scriptXoff(speed, metres, mtu int) int {
	const cellsPerSmallFrame, smallShare = 3, 64.0 / (32 + 512)
	delay, _ := strconv.ParseFloat(image.ASICTable()["mac_phy_delay"], 64)
	inFlight := float64(mtu+64*image.PauseQuanta(speed)) + delay*1024 + float64(speed*metres)/792
	return int(math.Ceil((1024+inFlight*(1+smallShare*(cellsPerSmallFrame-1)))/1024)) * 1024
}

// reserved returns the bytes that a binding in APPL_DB takes out of the pool.
func (m *dynamicManager) reserved(key, profile string, isGroup bool) int {
	fields := m.appl.rows[applKey(applBufferProfile, profile)]
	size := number(fields["size"])
	if isGroup && fields["xoff"] == "" {
		size += image.PipelineBytes
	}
	return width(key) * size
}

// freeMemory is what is left for a pool without a size of its own.
func (m *dynamicManager) freeMemory() int {
	free := image.BufferBytes - managementPool
	for _, p := range m.ports.byName {
		if p.up {
			free -= image.PipelineBytes + egressMirror
		}
	}
	for key, profile := range m.bound {
		if m.isUp(key) {
			free -= m.reserved(key, profile, true)
		}
	}
	for key, profile := range m.queues {
		if m.isUp(key) {
			free -= m.reserved(key, profile, false)
		}
	}
	return free
}

// passesLimit reports whether a port's groups would reserve too much once one of them has a profile of some size.
func (m *dynamicManager) passesLimit(port, key string, size int) bool {
	total := portOverhead + width(key)*size
	for other := range m.groups[port] {
		if other != key && m.bound[other] != "" {
			total += m.reserved(other, m.bound[other], true)
		}
	}
	return total >= image.MaxPortHeadroom
}
