package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/lab/image"
	"ucentral-agent/internal/testenv"
)

// extendedModels returns SONiC's models with what the lab's extended flavour adds.
func extendedModels(t *testing.T) string {
	root := t.TempDir()
	check(t, image.Build(root, image.Spec{Flavour: image.Extended, Reference: testenv.Reference(t)}))
	return filepath.Join(root, image.ModelDir)
}

func addICCPD(db configdb.DB) { db["FEATURE|iccpd"] = configdb.Fields{"state": "disabled"} }

func TestEverythingOnIsValidYANG(t *testing.T) {
	always := strings.Fields("PORTCHANNEL_MEMBER VXLAN_TUNNEL_MAP VRF SWITCH_HASH SWITCH_TRIMMING BUFFER_PROFILE|trim_")
	extras := strings.Fields("MCLAG_INTERFACE CFG_L2MC_STATIC_MEMBER_TABLE ACL_RULE ARS_INTERFACE BGP_GLOBALS_AF|VrfBlue")
	for _, config := range files(t, testenv.Reference(t, "data/sonic/configs/rendered-*.json")) {
		name := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(config), "rendered-"), ".json")
		for _, extended := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/extended=", extended), func(t *testing.T) {
				t.Parallel()
				db, platform := reference(t, name)
				models, start := testenv.Models(t, false), filepath.Join(t.TempDir(), "config_db.json")
				if extended {
					models = extendedModels(t)
					addICCPD(db)
				}
				check(t, os.WriteFile(start, db.JSON(), 0o644))
				status, rendered, warnings := command(example(t, "features/everything"), "render", "-", "--config-db", start, "--hwsku", platform, "--yang", models)
				if status != 0 {
					t.Fatalf("exit status %d: %s", status, warnings)
				}
				written := configdb.Diff(db, must(configdb.ParseJSON([]byte(rendered)))(t))
				for _, prefix := range slices.Concat(always, extras) {
					found := slices.ContainsFunc(written, func(c configdb.Change) bool { return strings.HasPrefix(c.Key, prefix) })
					if found != (extended || slices.Contains(always, prefix)) {
						t.Errorf("%s rows: %t; warnings: %s", prefix, found, warnings)
					}
				}
				testenv.CheckYANG(t, models, []byte(rendered))
			})
		}
	}
}

// TestFeatureExamples pushes one example after another to a switch of each flavour, and reads the verdict on its section.
func TestFeatureExamples(t *testing.T) {
	t.Parallel()
	steps := []struct{ example, section, stock, extended string }{
		{"tenants-spine", "evpn", "confirmed", "confirmed"},
		{"dual-homing", "lags", "written: PORTCHANNEL_MEMBER|PortChannel100|Ethernet120: LACP has not selected it", "written"},
		{"dual-homing", "mclag", "unsupported: third-party.fabric.mclag: this image has no iccpd", "written: MCLAG_DOMAIN|1: iccpd has no session with 10.1.0.12"},
		{"tenants-leaf", "evpn", "written: VRF|VrfBlue: FRR takes VNI 50002 for L2", "written: VRF|VrfBlue"},
		{"hash", "hash", "written: DEVICE_METADATA|localhost: the hash seed becomes 0 when swss next starts; left out: third-party.fabric.hash.ecmp.queue-pair", "written"},
		{"pinning", "pinning", "unsupported", "written: ACL_RULE|"},
		{"everything", "trimming", "unsupported: third-party.fabric.trimming: the ASIC does not report", "confirmed"},
		{"trimming", "trimming", "unsupported", "confirmed"},
		{"multicast", "multicast", "unsupported: interfaces[0].ipv4.multicast.igmp: this image does not model", "written: CFG_L2MC_STATIC_MEMBER_TABLE|Vlan101|239.1.1.1|Ethernet68: no public table"},
	}
	for _, flavour := range []string{image.Stock, image.Extended} {
		t.Run(flavour, func(t *testing.T) {
			t.Parallel()
			s, b := standInBox(t, image.Spec{Flavour: flavour, Reference: testenv.Reference(t)}, 16)
			b.start()
			for _, step := range steps {
				b.change("apply", api.Order{Document: example(t, "features/"+step.example), AcceptRouteLoss: true}) // not every example has the uplinks
				want := map[string]string{image.Stock: step.stock, image.Extended: step.extended}[flavour]
				testenv.Eventually(t, func() error {
					sections := b.status().Sections
					if !slices.ContainsFunc(sections, func(s api.Section) bool {
						return s.Name == step.section && strings.HasPrefix(s.State+": "+s.Reason, want)
					}) {
						return fmt.Errorf("%s: want %s %q, got %+v", step.example, step.section, want, sections)
					}
					return nil
				})
				settled(t, s, b)
			}
		})
	}
}

func TestPinsFollowTheirUplink(t *testing.T) {
	s, b := standInBox(t, image.Spec{Flavour: image.Extended}, 16)
	b.start().apply(example(t, "features/pinning"))
	pinned := func(want ...string) {
		t.Helper()
		testenv.Eventually(t, func() error {
			var uplinks []string
			rows := b.rows()
			for _, key := range rows.Keys("ACL_RULE") {
				if _, uplink, redirects := strings.Cut(rows[key]["REDIRECT_ACTION"], "@"); redirects {
					uplinks = append(uplinks, uplink)
				}
			}
			if !slices.Equal(uplinks, want) {
				return fmt.Errorf("pinned to %q, not %q", uplinks, want)
			}
			return nil
		})
		settled(t, s, b)
	}
	pinned("Ethernet0", "Ethernet32")
	s.Run("inject", "link-down", "Ethernet0")
	pinned("Ethernet32")
	s.Run("inject", "link-up", "Ethernet0")
	pinned("Ethernet0", "Ethernet32")
}

func TestAPushNamesTheHashAndTheShutLAGThatItLeaves(t *testing.T) {
	s, b := standInBox(t, image.Spec{Ports: 4}, 2)
	check(t, b.config.HSet(t.Context(), "SWITCH_HASH|GLOBAL", "lag_hash@", "SRC_MAC,DST_MAC").Err()) // to be put back
	b.start().apply(`{"third-party": {"fabric": {"version": 1, "hash": {"lag": {"fields": ["src-ip"]}}, "lags": [{"id": 1, "select-ports": ["3"]}]}}}`)
	check(t, b.config.HSet(t.Context(), "PORTCHANNEL|PortChannel1", "admin_status", "down").Err())
	outcome := b.apply(`{"third-party": {"fabric": {"version": 1, "lags": [{"id": 1, "select-ports": ["3"]}]}}}`)
	s.Run("sync")
	if said := fmt.Sprint(outcome.Problems); !strings.Contains(said, "until swss restarts") || !strings.Contains(said, "PortChannel1: shut down by hand") {
		t.Errorf("problems: %s", said)
	}
	if status := b.rows()["PORTCHANNEL|PortChannel1"]["admin_status"]; status != "down" {
		t.Errorf("the LAG is %s", status)
	}
}

func TestStormControlIsKnownToEveryCommand(t *testing.T) {
	t.Parallel()
	const row = "PORT_STORM_CONTROL|Ethernet64|broadcast"
	s, b := standInBox(t, image.Spec{}, 2)
	document := example(t, "features/storm-control")
	b.start()
	says := func(pattern string, args ...string) {
		t.Helper()
		_, output, _ := command(document, append(args, "--root", b.root)...)
		check(t, matchAll(output, []string{pattern}))
	}
	says(regexp.QuoteMeta(row), "plan", "-")
	says("^applied", "apply", "-")
	says("^storm-control +confirmed", "status")
	says(`storm-control\[0\].broadcast-kbps`, "explain", row)
	says("^applied", "release")
	if left := b.rows().Keys("PORT_STORM_CONTROL"); left != nil {
		t.Errorf("release left %v", left)
	}
	settled(t, s, b)
}

func TestAPeerGroupMayBeNamedLikeAPort(t *testing.T) {
	t.Parallel()
	s, b := standInBox(t, image.Spec{}, 16)
	b.start().apply(strings.ReplaceAll(example(t, "leaf-1"), "SPINES", "EthernetUp"))
	const group = "BGP_PEER_GROUP|default|EthernetUp"
	check(t, b.config.HSet(t.Context(), group, "bfd", "false").Err())
	testenv.Eventually(t, func() error {
		if status := b.status(); len(status.Drift) == 0 || b.rows()[group]["bfd"] != "true" {
			return fmt.Errorf("the edit is not reported and repaired: %+v", status)
		}
		return nil
	})
	plan := must(call[api.PlanView](b, "plan", api.Order{Document: strings.NewReplacer("SPINES", "EthernetUp", `"bfd": true`, `"bfd": false`).Replace(example(t, "leaf-1"))}))(t)
	if plan.Impact != configdb.ResetsSessions {
		t.Errorf("a change of the group is %s", plan.Impact)
	}
	settled(t, s, b)
}
