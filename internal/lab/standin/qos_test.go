package standin_test

import (
	"strings"
	"testing"

	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/lab/labtest"
	"ucentral-agent/internal/lab/sonicdb"
)

const ownProfile = "HSET BUFFER_PROFILE|own pool ingress_lossless_pool size 1024 xon 1024 xoff 4096 dynamic_th -1"

func TestFactoryQoSReachesTheASIC(t *testing.T) {
	r := start(t, labtest.Options{})
	r.want("waiting", r.waiting(), "")
	r.want("PFC", r.port("Ethernet4", "PRIORITY_FLOW_CONTROL"), "24")
	r.want("ECN", r.wred("Ethernet4:3", "ECN_MARK_MODE"), "SAI_ECN_MARK_MODE_ALL")
	r.want("xon", r.headroom("Ethernet4:4", "XON_TH"), "19456")
	list := r.attribute("QOS_MAP", r.port("Ethernet4", "QOS_DSCP_TO_TC_MAP"), "MAP_TO_VALUE_LIST")
	r.want("DSCP 48 in class 6", strings.Contains(list, `"dscp":48,"fc":0,"mpls_exp":0,"pg":0,"prio":0,"qidx":0,"tc":0},`+
		`"value":{"color":"SAI_PACKET_COLOR_GREEN","dot1p":0,"dscp":0,"fc":0,"mpls_exp":0,"pg":0,"prio":0,"qidx":0,"tc":6}`), true)
}

func TestBuffermgrdRebindsUnlessTheCableIsZero(t *testing.T) {
	r := start(t, labtest.Options{})
	bound := func(key string) string { return r.Config()["BUFFER_PG"][key]["profile"] }
	r.write(ownProfile, "HSET BUFFER_PG|Ethernet0|3-4 profile own")
	r.want("at first", r.headroom("Ethernet0:3", "XOFF_TH"), "4096")
	r.write("HSET PORT|Ethernet0 mtu 9100")
	r.want("after a redundant write", bound("Ethernet0|3-4"), "pg_lossless_100000_300m_profile")
	r.write("HSET CABLE_LENGTH|AZURE Ethernet0 5m")
	r.want("after a new length", bound("Ethernet0|3-4"), "pg_lossless_100000_5m_profile")
	r.write("HSET CABLE_LENGTH|AZURE Ethernet0 0m", "HSET BUFFER_PG|Ethernet0|3-4 profile own", "HSET PORT|Ethernet0 speed 40000")
	r.want("taken over", bound("Ethernet0|3-4"), "own")

	r.write("HSET PORT_QOS_MAP|Ethernet4 pfc_enable 2,3,6")
	for _, key := range []string{"Ethernet4|2-3", "Ethernet4|6", "Ethernet4|3-4"} {
		r.want(key, bound(key), "pg_lossless_100000_300m_profile")
	}
	r.write("HSET CABLE_LENGTH|AZURE Ethernet8 100m")
	r.wantNotice("has no row")
}

func TestDynamicManager(t *testing.T) {
	r := start(t, labtest.Options{Spec: image.Spec{BufferModel: image.Dynamic}})
	bound := func() string { return r.field(sonicdb.Appl, "BUFFER_PG_TABLE:Ethernet0:3-4", "profile") }
	pool := func() string { return r.field(sonicdb.State, "BUFFER_POOL_TABLE|ingress_lossless_pool", "size") }
	r.want("factory", bound(), "pg_lossless_100000_300m_profile")
	poolBefore := pool()
	r.write("HSET BUFFER_PROFILE|th pool ingress_lossless_pool headroom_type dynamic dynamic_th -2 size 0",
		"HSET BUFFER_PG|Ethernet0|3-4 profile th", "HSET CABLE_LENGTH|AZURE Ethernet0 7m", "HSET PORT|Ethernet0 mtu 4200")
	const tuned = "pg_lossless_100000_7m_mtu4200_th-2_profile"
	r.want("tuned", bound(), tuned)
	r.want("threshold", r.headroom("Ethernet0:4", "SHARED_DYNAMIC_TH"), "-2")
	r.want("pool resized", pool() != poolBefore, true)
	r.want("CONFIG_DB profiles", len(r.Config()["BUFFER_PROFILE"]), 4)

	r.write("HDEL BUFFER_PROFILE|th dynamic_th", "HSET CABLE_LENGTH|AZURE Ethernet0 20000m")
	r.want("over the limit", bound(), tuned)
	r.wantNotice("headroom limit")
	r.write("HSET CABLE_LENGTH|AZURE Ethernet0 0m")
	r.want("0m", bound(), "")
	r.want("released", r.field(sonicdb.Appl, "BUFFER_PROFILE_TABLE:"+tuned, "xoff"), "")
	r.write("HSET CABLE_LENGTH|AZURE Ethernet0 7m")
	r.want("a removed field stays", bound(), tuned)
	r.write("HSET PORT|Ethernet0 admin_status down")
	r.want("admin down", bound(), "")
}

func TestDeletingAndRecreatingAReferencedObjectNeverApplies(t *testing.T) {
	r := start(t, labtest.Options{})
	r.write("HSET WRED_PROFILE|w green_min_threshold 10 green_max_threshold 20", "HSET QUEUE|Ethernet0|3 wred_profile w")
	r.write("DEL WRED_PROFILE|w", "HSET WRED_PROFILE|w green_min_threshold 15 green_max_threshold 20", "HSET QUEUE|Ethernet0|4 wred_profile w")
	r.want("old value in force", r.wred("Ethernet0:3", "GREEN_MIN_THRESHOLD"), "10")
	r.want("waiting", r.waiting(), "WRED_PROFILE|w QUEUE|Ethernet0|4")
	r.write("HDEL QUEUE|Ethernet0|3 wred_profile")
	r.want("unbound", r.attribute("QUEUE", r.queue("Ethernet0:3"), "WRED_PROFILE_ID"), "oid:0x0")
	r.want("new value once the old references are gone", r.wred("Ethernet0:4", "GREEN_MIN_THRESHOLD"), "15")
}

func TestFieldsThatDoNotFollowTheRow(t *testing.T) {
	r := start(t, labtest.Options{})
	r.write("HDEL WRED_PROFILE|AZURE_LOSSLESS green_max_threshold")
	r.want("removed field", r.wred("Ethernet0:3", "GREEN_MAX_THRESHOLD"), "2097152")
	r.write("HSET WRED_PROFILE|AZURE_LOSSLESS green_min_threshold 3000000")
	r.want("min above max", r.wred("Ethernet0:3", "GREEN_MIN_THRESHOLD"), "1048576")

	pool := r.headroom("Ethernet0:0", "POOL_ID")
	r.write("HSET BUFFER_PROFILE|ingress_lossy_profile pool egress_lossless_pool size 64")
	r.want("create-only pool", r.headroom("Ethernet0:0", "POOL_ID"), pool)
	r.want("size", r.headroom("Ethernet0:0", "RESERVED_BUFFER_SIZE"), "64")

	r.write("HSET SCHEDULER|s type STRICT priority 7", "HSET QUEUE|Ethernet1|3 scheduler scheduler.0", "HSET QUEUE|Ethernet0|3-3 scheduler scheduler.0",
		`HSET QUEUE|Ethernet0|3 wred_profile ""`, "HDEL PORT_QOS_MAP|Ethernet0 pfc_enable")
	r.want("schedulers", r.objects("SCHEDULER"), 2)
	r.want("dropped for good", r.waiting(), "")
	r.want("an empty reference does not unbind", r.wred("Ethernet0:3", "GREEN_ENABLE"), "true")
	r.want("PFC", r.port("Ethernet0", "PRIORITY_FLOW_CONTROL"), "0")
}

func TestOverlappingRanges(t *testing.T) {
	r := start(t, labtest.Options{})
	r.write(ownProfile, "HSET BUFFER_PG|Ethernet0|3 profile own")
	r.want("the last key wins", r.headroom("Ethernet0:3", "XOFF_TH"), "4096")
	r.write("DEL BUFFER_PG|Ethernet0|3", "HSET BUFFER_PG|Ethernet0|3-4 profile pg_lossless_100000_300m_profile")
	r.want("unbound, and not repaired", r.headroom("Ethernet0:3", "XON_TH"), "")
	r.want("its neighbour", r.headroom("Ethernet0:4", "XON_TH"), "19456")
}

func TestDanglingBindingAtBootHoldsAllQoS(t *testing.T) {
	r := start(t, labtest.Options{Edit: func(c sonicdb.Config) { c.Set("BUFFER_PG", "Ethernet0|0", "profile", "own") }})
	r.want("PFC", r.port("Ethernet8", "PRIORITY_FLOW_CONTROL"), "")
	r.write(ownProfile)
	r.want("PFC once it resolves", r.port("Ethernet8", "PRIORITY_FLOW_CONTROL"), "24")
}

func TestWatchdog(t *testing.T) {
	r := start(t, labtest.Options{})
	status := func(queue string) string {
		return r.field(sonicdb.Counters, "COUNTERS:"+r.queue(queue), "PFC_WD_STATUS")
	}
	r.write("HDEL PORT_QOS_MAP|Ethernet0 pfcwd_sw_enable", "HSET PFC_WD|Ethernet0 action drop detection_time 200 restoration_time 200")
	r.want("waiting", r.waiting(), "PFC_WD|Ethernet0")
	r.write("HSET PORT_QOS_MAP|Ethernet0 pfcwd_sw_enable 3")
	r.want("queue 3", status("Ethernet0:3"), "operational")
	r.want("queue 4", status("Ethernet0:4"), "")
	r.write("DEL PFC_WD|Ethernet0")
	r.want("stopped", status("Ethernet0:3"), "")
}

func TestRefusedValueNeverReachesTheASIC(t *testing.T) {
	r := start(t, labtest.Options{})
	r.Run("inject", "asic-refuse", "SAI_WRED_ATTR_GREEN_MIN_THRESHOLD", "4096")
	r.write("HSET WRED_PROFILE|AZURE_LOSSLESS green_min_threshold 4096 red_min_threshold 4096")
	r.want("refused", r.wred("Ethernet0:3", "GREEN_MIN_THRESHOLD"), "1048576")
	r.want("another attribute", r.wred("Ethernet0:3", "RED_MIN_THRESHOLD"), "4096")
}
