package roce

import (
	"ucentral-agent/configdb"
	"ucentral-agent/internal/jsondoc"
)

const (
	egressPool = "egress_lossless_pool"
	// The limits of a pool catch a size in KiB or MiB, and leave room for switches with deep buffers.
	leastPool, largestPool = 1 << 20, 1 << 36
)

// addStatedPools makes the document's pools, and whatever else of SONiC's usual layout the switch lacks.
func (b *base) addStatedPools(pools jsondoc.Value, facts *configdb.Facts) {
	pools.Closed("ingress", "egress")
	ingress, egress := pools.Get("ingress").Required(), pools.Get("egress").Required()
	ingress.Closed("size", "xoff")
	egress.Closed("size")
	origin := new(configdb.From(pools, usualLayout))
	b.fill(losslessPoolKey, configdb.Fields{"type": "ingress", "mode": "dynamic"}, origin)
	b.fill("BUFFER_POOL|"+egressPool, configdb.Fields{"type": "egress", "mode": "dynamic"}, origin)
	b.statePool(losslessPool, ingress, facts)
	b.statePool(egressPool, egress, facts)

	b.fill("BUFFER_PROFILE|ingress_lossy_profile", b.sharingProfile(losslessPool, "3"), origin)
	b.fill("BUFFER_PROFILE|egress_lossy_profile", b.sharingProfile(egressPool, "3"), origin)
	b.fill("BUFFER_PROFILE|egress_lossless_profile", b.sharingProfile(egressPool, "7"), origin)
	taken := b.ownSettings()
	for _, port := range facts.Ports.All {
		for _, usual := range []struct{ table, index, profile string }{
			{"BUFFER_PG", "0", "ingress_lossy_profile"},
			{"BUFFER_QUEUE", "0-2", "egress_lossy_profile"},
			{"BUFFER_QUEUE", "3-4", "egress_lossless_profile"},
			{"BUFFER_QUEUE", "5-6", "egress_lossy_profile"},
		} {
			if !taken[configdb.Key(usual.table, port.Name)] {
				b.set(configdb.Key(usual.table, port.Name, usual.index), configdb.Fields{"profile": usual.profile}, origin)
			}
		}
	}
	const parameters = "DEFAULT_LOSSLESS_BUFFER_PARAMETER|AZURE"
	lacksParameters := len(facts.DB.Keys(configdb.Table(parameters))) == 0 || b.made.Has(parameters)
	if facts.DB.DynamicBuffers() && lacksParameters { // the values of SONiC's buffers_config.j2
		b.fill(parameters, configdb.Fields{"default_dynamic_th": "0"}, origin)
		b.fill("LOSSLESS_TRAFFIC_PATTERN|AZURE", configdb.Fields{"mtu": "1024", "small_packet_percentage": "50"}, origin)
	}
}

func (b *base) statePool(name string, stated jsondoc.Value, facts *configdb.Facts) {
	key, origin := configdb.Key("BUFFER_POOL", name), new(configdb.From(stated, ""))
	size, xoff := stated.Get("size").Required().Int(leastPool, largestPool, leastPool), int64(0)
	fields := configdb.Fields{"size": itoa(size)}
	if at := stated.Get("xoff"); at.Present() && name == losslessPool {
		xoff = at.Int(1, largestPool, 1)
		fields["xoff"] = itoa(xoff)
	}
	b.set(key, fields, origin)

	if sizeExcludesHeadroom(facts) {
		size += xoff
	}
	if memory := number(facts.State["BUFFER_MAX_PARAM_TABLE|global"]["mmu_size"]); memory > 0 && size > memory {
		facts.Ports.Object(stated.Get("size"), "the pool takes %d bytes, and the ASIC has %d", size, memory)
	}
}

// sharingProfile reserves nothing, and lets its user grow into a pool.
func (b *base) sharingProfile(pool, dynamicTh string) configdb.Fields {
	row := b.db[configdb.Key("BUFFER_POOL", pool)]
	if row["mode"] == "static" {
		return configdb.Fields{"pool": pool, "size": "0", "static_th": row["size"]}
	}
	return configdb.Fields{"pool": pool, "size": "0", "dynamic_th": dynamicTh}
}
