package telemetry

import (
	"strconv"
	"strings"
	"time"
)

// Group is a set of stats that syncd polls together, so that they share a clock.
type Group uint8

// The groups. Those from FirstDetail on are read only for a detailed snapshot.
const (
	GroupPort Group = iota
	GroupPause
	GroupBufferDrop
	GroupQueue
	GroupECN
	GroupWatchdog
	GroupQueuePeak
	GroupIngressDrop
	GroupIngressPeak
	GroupPool
	GroupPortDetail
	GroupQueueDetail
	GroupQueueUser
	GroupQueuePersistent
	GroupIngressUser
	GroupIngressPersistent
	GroupPoolUser
	GroupPoolPersistent
	GroupCount

	FirstDetail = GroupPortDetail
)

// Stat is one counter or gauge of one kind of object.
type Stat uint8

// The stats, in the order of their groups.
const (
	RxBytes Stat = iota
	TxBytes
	RxUnicast
	RxNonUnicast
	TxUnicast
	TxNonUnicast
	RxMulticast
	TxMulticast
	RxBroadcast
	TxBroadcast
	RxDiscards
	TxDiscards
	RxErrors
	TxErrors
	FECCorrected
	FECUncorrectable
	FECSymbolErrors
	FECCorrectedBits
	Trimmed
	RxOversize
	RxUndersize
	RxGlobalPause // frames of IEEE 802.3x
	PFCRx         // by priority
	PFCTx         = PFCRx + PriorityCount

	PauseMicros = PFCTx + PriorityCount // by priority
)

// Stats of the slower groups.
const (
	RxBufferDrops Stat = PauseMicros + PriorityCount + iota
	TxBufferDrops

	QueueBytes
	QueuePackets
	QueueDroppedPackets
	QueueDroppedBytes

	ECNMarkedPackets
	ECNMarkedBytes
	WREDDroppedPackets
	WREDDroppedBytes

	WatchdogStormed // 1 or 0
	WatchdogDetected
	WatchdogRestored
	QueueDepth

	QueuePeak // like all peaks: bytes, in the latest poll window

	IngressDroppedPackets

	IngressPeak
	HeadroomPeak

	PoolPeak
	PoolHeadroomPeak
)

// StatInfo describes a stat.
type StatInfo struct {
	Name  string // its key in JSON
	Field string // SONiC's name for it
	Group Group
}

// GroupInfo describes a group.
type GroupInfo struct {
	Name       string
	Kind       Kind
	Table      string // the table in COUNTERS_DB
	ConfigKey  string // its row of FLEX_COUNTER_TABLE
	SyncdName  string
	Interval   time.Duration // SONiC's default
	First, End Stat
}

// Width returns the number of stats in the group.
func (g *GroupInfo) Width() int { return int(g.End - g.First) }

// Info describes the group.
func (g Group) Info() GroupInfo { return groups[g] }

// Info describes the stat.
func (s Stat) Info() StatInfo { return stats[s] }

// Group returns the group that polls the stat.
func (s Stat) Group() Group { return stats[s].Group }

// For returns the PFCRx, PFCTx or PauseMicros of a priority.
func (s Stat) For(priority int) Stat { return s + Stat(priority) }

var stats, groups = describe()

// catalogue gathers stats into the group that was begun last.
type catalogue struct {
	stats   []StatInfo
	groups  [GroupCount]GroupInfo
	current Group
}

func (c *catalogue) begin(group Group, info GroupInfo) {
	if info.Table == "" {
		info.Table = "COUNTERS"
	}
	info.First = Stat(len(c.stats))
	c.groups[group], c.current = info, group
}

// add takes pairs written name=FIELD.
func (c *catalogue) add(prefix, pairs string) {
	for pair := range strings.FieldsSeq(pairs) {
		name, field, _ := strings.Cut(pair, "=")
		c.stats = append(c.stats, StatInfo{Name: name, Field: prefix + field, Group: c.current})
	}
	c.groups[c.current].End = Stat(len(c.stats))
}

// series adds a pair count times, with # standing for the number.
func (c *catalogue) series(prefix, pair string, count int) {
	for n := range count {
		c.add(prefix, strings.ReplaceAll(pair, "#", strconv.Itoa(n)))
	}
}

const (
	portStat    = "SAI_PORT_STAT_"
	queueStat   = "SAI_QUEUE_STAT_"
	ingressStat = "SAI_INGRESS_PRIORITY_GROUP_STAT_"
	poolStat    = "SAI_BUFFER_POOL_STAT_"
)

// describe lists the fields and default intervals of sonic-swss's portsorch.cpp and pfcactionhandler.cpp.
func describe() ([]StatInfo, [GroupCount]GroupInfo) {
	var c catalogue
	polled := func(group Group, name string, kind Kind, key, syncdName string, seconds float64) {
		c.begin(group, GroupInfo{Name: name, Kind: kind, ConfigKey: key, SyncdName: syncdName, Interval: time.Duration(seconds * float64(time.Second))})
	}
	polled(GroupPort, "port", KindPort, "PORT", "PORT_STAT_COUNTER", 1)
	c.add(portStat, `rx-bytes=IF_IN_OCTETS tx-bytes=IF_OUT_OCTETS
		rx-unicast=IF_IN_UCAST_PKTS rx-non-unicast=IF_IN_NON_UCAST_PKTS
		tx-unicast=IF_OUT_UCAST_PKTS tx-non-unicast=IF_OUT_NON_UCAST_PKTS
		rx-multicast=IF_IN_MULTICAST_PKTS tx-multicast=IF_OUT_MULTICAST_PKTS
		rx-broadcast=IF_IN_BROADCAST_PKTS tx-broadcast=IF_OUT_BROADCAST_PKTS
		rx-discards=IF_IN_DISCARDS tx-discards=IF_OUT_DISCARDS rx-errors=IF_IN_ERRORS tx-errors=IF_OUT_ERRORS
		fec-corrected=IF_IN_FEC_CORRECTABLE_FRAMES fec-uncorrectable=IF_IN_FEC_NOT_CORRECTABLE_FRAMES
		fec-symbol-errors=IF_IN_FEC_SYMBOL_ERRORS fec-corrected-bits=IF_IN_FEC_CORRECTED_BITS trimmed=TRIM_PACKETS
		rx-oversize=ETHER_RX_OVERSIZE_PKTS rx-undersize=ETHER_STATS_UNDERSIZE_PKTS rx-global-pause=PAUSE_RX_PKTS`)
	c.series(portStat, "pfc-#-rx=PFC_#_RX_PKTS", PriorityCount)
	c.series(portStat, "pfc-#-tx=PFC_#_TX_PKTS", PriorityCount)

	polled(GroupPause, "pause", KindPort, "PFCWD", "PFC_WD", 0.1)
	c.series(portStat, "pfc-#-paused-us=PFC_#_RX_PAUSE_DURATION_US", PriorityCount)

	polled(GroupBufferDrop, "port-buffer-drop", KindPort, "PORT_BUFFER_DROP", "PORT_BUFFER_DROP_STAT", 60)
	c.add(portStat, "rx-buffer-drops=IN_DROPPED_PKTS tx-buffer-drops=OUT_DROPPED_PKTS")

	polled(GroupQueue, "queue", KindQueue, "QUEUE", "QUEUE_STAT_COUNTER", 10)
	c.add(queueStat, "bytes=BYTES packets=PACKETS dropped-packets=DROPPED_PACKETS dropped-bytes=DROPPED_BYTES")

	polled(GroupECN, "ecn", KindQueue, "WRED_ECN_QUEUE", "WRED_ECN_QUEUE_STAT_COUNTER", 10)
	c.add(queueStat, `ecn-marked-packets=WRED_ECN_MARKED_PACKETS ecn-marked-bytes=WRED_ECN_MARKED_BYTES
		wred-dropped-packets=WRED_DROPPED_PACKETS wred-dropped-bytes=WRED_DROPPED_BYTES`)

	polled(GroupWatchdog, "watchdog", KindQueue, "PFCWD", "PFC_WD", 0.1)
	c.add("PFC_WD_", "stormed=STATUS storms-detected=QUEUE_STATS_DEADLOCK_DETECTED storms-restored=QUEUE_STATS_DEADLOCK_RESTORED")
	c.add(queueStat, "depth-bytes=CURR_OCCUPANCY_BYTES")

	polled(GroupQueuePeak, "queue-watermark", KindQueue, "QUEUE_WATERMARK", "QUEUE_WATERMARK_STAT_COUNTER", 60)
	c.add(queueStat, queuePeaks)

	polled(GroupIngressDrop, "pg-drop", KindPriorityGroup, "PG_DROP", "PG_DROP_STAT_COUNTER", 10)
	c.add(ingressStat, "dropped-packets=DROPPED_PACKETS")

	polled(GroupIngressPeak, "pg-watermark", KindPriorityGroup, "PG_WATERMARK", "PG_WATERMARK_STAT_COUNTER", 60)
	c.add(ingressStat, ingressPeaks)

	polled(GroupPool, "pool-watermark", KindPool, "BUFFER_POOL_WATERMARK", "BUFFER_POOL_WATERMARK_STAT_COUNTER", 60)
	c.add(poolStat, poolPeaks)

	c.describeDetail()
	return c.stats, c.groups
}

const (
	queuePeaks   = "peak-bytes=SHARED_WATERMARK_BYTES"
	ingressPeaks = "peak-bytes=SHARED_WATERMARK_BYTES headroom-peak-bytes=XOFF_ROOM_WATERMARK_BYTES"
	poolPeaks    = "peak-bytes=WATERMARK_BYTES headroom-peak-bytes=XOFF_ROOM_WATERMARK_BYTES"
)

// describeDetail lists what an operator asks for now and then, which is not worth a place in every sweep.
func (c *catalogue) describeDetail() {
	c.begin(GroupPortDetail, GroupInfo{Name: "port-detail", Kind: KindPort})
	c.add(portStat, `tx-global-pause=PAUSE_TX_PKTS tx-oversize=ETHER_TX_OVERSIZE_PKTS
		rx-jabbers=ETHER_STATS_JABBERS rx-fragments=ETHER_STATS_FRAGMENTS
		rx-ip=IP_IN_RECEIVES trimmed-sent=TX_TRIM_PACKETS trimmed-dropped=DROPPED_TRIM_PACKETS
		wred-dropped=WRED_DROPPED_PACKETS wred-dropped-green=GREEN_WRED_DROPPED_PACKETS
		wred-dropped-yellow=YELLOW_WRED_DROPPED_PACKETS wred-dropped-red=RED_WRED_DROPPED_PACKETS`)
	for size := range strings.FieldsSeq("64 65-127 128-255 256-511 512-1023 1024-1518 1519-2047 2048-4095 4096-9216 9217-16383") {
		field := "_PKTS_" + strings.Replace(size, "-", "_TO_", 1) + "_OCTETS"
		c.add(portStat, "rx-size-"+size+"=ETHER_IN"+field+" tx-size-"+size+"=ETHER_OUT"+field)
	}
	c.series(portStat, "fec-codewords-#-errors=IF_IN_FEC_CODEWORD_ERRORS_S#", 16)
	c.series("EST_PORT_STAT_", `pfc-#-history-pauses=PFC_#_ON2OFF_RX_PKTS pfc-#-history-paused-us=PFC_#_RX_PAUSE_DURATION_US
		pfc-#-history-latest-us=PFC_#_RECENT_PAUSE_TIME_US pfc-#-history-latest-unix-us=PFC_#_RECENT_PAUSE_TIMESTAMP`, PriorityCount)

	c.begin(GroupQueueDetail, GroupInfo{Name: "queue-detail", Kind: KindQueue})
	c.add(queueStat, "trimmed=TRIM_PACKETS trimmed-sent=TX_TRIM_PACKETS trimmed-dropped=DROPPED_TRIM_PACKETS")
	c.add("PFC_WD_QUEUE_STATS_", `storm-tx=TX_PACKETS storm-tx-dropped=TX_DROPPED_PACKETS
		storm-rx=RX_PACKETS storm-rx-dropped=RX_DROPPED_PACKETS
		last-storm-tx=TX_PACKETS_LAST last-storm-tx-dropped=TX_DROPPED_PACKETS_LAST
		last-storm-rx=RX_PACKETS_LAST last-storm-rx-dropped=RX_DROPPED_PACKETS_LAST`)

	kept := func(user Group, name string, kind Kind, prefix, pairs string) {
		for i, keeper := range []string{"user", "persistent"} {
			c.begin(user+Group(i), GroupInfo{Name: name + "-" + keeper, Kind: kind, Table: strings.ToUpper(keeper) + "_WATERMARKS"})
			for pair := range strings.FieldsSeq(pairs) {
				c.add(prefix, keeper+"-"+pair)
			}
		}
	}
	kept(GroupQueueUser, "queue", KindQueue, queueStat, queuePeaks)
	kept(GroupIngressUser, "pg", KindPriorityGroup, ingressStat, ingressPeaks)
	kept(GroupPoolUser, "pool", KindPool, poolStat, poolPeaks)
}
