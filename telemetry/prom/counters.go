package prom

import "ucentral-agent/telemetry"

type metric struct {
	stat       telemetry.Stat
	name, help string
}

func (p *page) writeCounters() {
	for _, m := range []metric{
		{telemetry.RxBytes, "receive_bytes_total", "Bytes received."},
		{telemetry.TxBytes, "transmit_bytes_total", "Bytes sent."},
		{telemetry.RxUnicast, "receive_unicast_packets_total", "Unicast packets received."},
		{telemetry.TxUnicast, "transmit_unicast_packets_total", "Unicast packets sent."},
		{telemetry.RxMulticast, "receive_multicast_packets_total", "Multicast packets received."},
		{telemetry.TxMulticast, "transmit_multicast_packets_total", "Multicast packets sent."},
		{telemetry.RxBroadcast, "receive_broadcast_packets_total", "Broadcast packets received."},
		{telemetry.TxBroadcast, "transmit_broadcast_packets_total", "Broadcast packets sent."},
		{telemetry.RxDiscards, "receive_discards_total", "Good packets discarded on receipt."},
		{telemetry.TxDiscards, "transmit_discards_total", "Good packets discarded before sending."},
		{telemetry.RxErrors, "receive_errors_total", "Packets received with errors."},
		{telemetry.TxErrors, "transmit_errors_total", "Packets not sent because of errors."},
		{telemetry.RxOversize, "receive_oversize_packets_total", "Frames received that were too long."},
		{telemetry.RxUndersize, "receive_undersize_packets_total", "Frames received that were under 64 bytes."},
		{telemetry.RxGlobalPause, "receive_global_pause_frames_total", "Global pause frames (802.3x) received, which SONiC does not obey."},
		{telemetry.RxBufferDrops, "receive_buffer_drops_total", "Packets dropped for lack of ingress buffer."},
		{telemetry.TxBufferDrops, "transmit_buffer_drops_total", "Packets dropped for lack of egress buffer."},
		{telemetry.Trimmed, "trimmed_packets_total", "Packets trimmed instead of dropped."},
		{telemetry.FECCorrected, "fec_corrected_codewords_total", "Codewords that FEC repaired."},
		{telemetry.FECUncorrectable, "fec_uncorrectable_codewords_total", "Codewords that FEC could not repair."},
		{telemetry.FECSymbolErrors, "fec_symbol_errors_total", "Symbols that FEC found in error."},
	} {
		p.family("sonic_interface_"+m.name, m.help)
		for i := range p.Ports {
			p.stat(p.devices[i], "", 0, p.Ports[i].Object, m.stat)
		}
	}
	p.family("sonic_interface_pre_fec_bit_error_ratio", "Bit error ratio before correction in the latest poll.")
	for i := range p.Ports {
		p.gauge(p.devices[i], p.PreFECBER(&p.Ports[i]))
	}
	p.writePFC()
	p.writeCNPs()
	p.writeBuffers()
}

func (p *page) writeCNPs() {
	for _, m := range []metric{
		{telemetry.QueuePackets, "sonic_cnp_transmit_packets_total", "Packets sent from the queue of congestion notifications."},
		{telemetry.QueueDroppedPackets, "sonic_cnp_dropped_packets_total", "Packets dropped by the queue of congestion notifications."},
	} {
		p.family(m.name, m.help)
		for i := range p.Ports {
			if queue := p.Ports[i].CNPQueue(); queue != nil {
				p.stat(p.devices[i], "queue", queue.Index, queue.Object, m.stat)
			}
		}
	}
}

func (p *page) writePFC() {
	for _, m := range []metric{
		{telemetry.PFCRx, "sonic_pfc_receive_frames_total", "PFC frames received."},
		{telemetry.PFCTx, "sonic_pfc_transmit_frames_total", "PFC frames sent."},
	} {
		p.family(m.name, m.help)
		for i := range p.Ports {
			for priority := range telemetry.PriorityCount {
				p.stat(p.devices[i], "priority", priority, p.Ports[i].Object, m.stat.For(priority))
			}
		}
	}
	p.family("sonic_pfc_paused_seconds_total", "Time for which the neighbour paused a priority; an upper bound where the watchdog estimates it.")
	for i := range p.Ports {
		for priority := range p.Ports[i].Lossless.All() {
			micros, ok := p.Value(p.Ports[i].Object, telemetry.PauseMicros.For(priority))
			p.indexed(p.devices[i], "priority", priority, telemetry.Gauge{Value: float64(micros) / 1e6, Valid: ok})
		}
	}
	p.family("sonic_pfc_lossless_info", "The priorities that are lossless.")
	for i := range p.Ports {
		for priority := range p.Ports[i].Lossless.All() {
			p.indexed(p.devices[i], "priority", priority, telemetry.Known(1))
		}
	}
}

func (p *page) writeBuffers() {
	for _, m := range []metric{
		{telemetry.QueueBytes, "bytes_total", "Bytes sent from a queue."},
		{telemetry.QueuePackets, "packets_total", "Packets sent from a queue."},
		{telemetry.QueueDroppedPackets, "dropped_packets_total", "Packets dropped by a queue."},
		{telemetry.QueueDroppedBytes, "dropped_bytes_total", "Bytes dropped by a queue."},
		{telemetry.ECNMarkedPackets, "ecn_marked_packets_total", "Packets marked as congested."},
		{telemetry.WREDDroppedPackets, "wred_dropped_packets_total", "Packets dropped by WRED."},
		{telemetry.QueuePeak, "watermark_bytes", "Greatest depth in the latest watermark poll."},
		{telemetry.QueueDepth, "depth_bytes", "Depth when the PFC watchdog last looked."},
		{telemetry.WatchdogStormed, "pfc_stormed", "Whether the PFC watchdog is fighting a storm."},
		{telemetry.WatchdogDetected, "pfc_storms_detected_total", "Storms that the PFC watchdog detected."},
		{telemetry.WatchdogRestored, "pfc_storms_restored_total", "Storms that the PFC watchdog saw end."},
	} {
		p.family("sonic_queue_"+m.name, m.help)
		for i := range p.Ports {
			for _, queue := range p.Ports[i].Queues {
				p.stat(p.devices[i], "queue", queue.Index, queue.Object, m.stat)
			}
		}
	}
	for _, m := range []metric{
		{telemetry.IngressDroppedPackets, "dropped_packets_total", "Packets dropped by an ingress priority group."},
		{telemetry.IngressPeak, "watermark_bytes", "Greatest use of shared buffer in the latest watermark poll."},
		{telemetry.HeadroomPeak, "headroom_watermark_bytes", "Greatest use of headroom in the latest watermark poll."},
	} {
		p.family("sonic_priority_group_"+m.name, m.help)
		for i := range p.Ports {
			for _, group := range p.Ports[i].PriorityGroups {
				p.stat(p.devices[i], "priority", group.Index, group.Object, m.stat)
			}
		}
	}
	for _, m := range []metric{
		{telemetry.PoolPeak, "watermark_bytes", "Greatest use of a pool in the latest watermark poll."},
		{telemetry.PoolHeadroomPeak, "headroom_watermark_bytes", "Greatest use of shared headroom in the latest watermark poll."},
	} {
		p.family("sonic_buffer_pool_"+m.name, m.help)
		for _, pool := range p.Pools {
			p.stat(p.labels("pool", pool.Name), "", 0, pool.Object, m.stat)
		}
	}
}
