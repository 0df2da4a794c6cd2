package hwsku_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ucentral-agent/agent"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/hwsku"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/sonic"
	"ucentral-agent/internal/testenv"
)

const (
	// statedPools are made up, and larger than any chip's. They show only that the advice leads to a lossless switch.
	statedPools = `, "buffer-pools": {"ingress": {"size": 400000000, "xoff": 200000000}, "egress": {"size": 900000000}}`
	lossless    = "Lossless"
)

func document(members string) []byte {
	return []byte(`{"third-party": {"fabric": {"version": 1, "roce": [{"select-ports": ["*"], "cable-length": "5m"}]` + members + `}}}`)
}

// TestEverySKUIsLosslessOrRefusedWithAdviceThatWorks walks the checkout of sonic-buildimage that SONIC_BUILDIMAGE names, or else the reference platforms.
func TestEverySKUIsLosslessOrRefusedWithAdviceThatWorks(t *testing.T) {
	models := testenv.Models(t, false)
	model, err := configdb.LoadModel(os.DirFS(models))
	if err != nil {
		t.Fatal(err)
	}
	checkout := os.Getenv("SONIC_BUILDIMAGE")
	skus := referenceSKUs(t)
	if checkout != "" {
		skus = fastSKUs(t, checkout)
	}
	results := make([]string, len(skus))
	t.Run("all", func(t *testing.T) {
		for i, s := range skus {
			t.Run(s.platform()+"/"+filepath.Base(s.dir), func(t *testing.T) {
				t.Parallel()
				results[i] = s.firstPush(t, model, models)
			})
		}
	})
	if checkout != "" && !t.Failed() && !slices.Contains(results, "") { // -run can pass some over
		checkManual(t, skus, results)
	}
}

func referenceSKUs(t *testing.T) (found []sku) {
	dirs, _ := filepath.Glob(testenv.Reference(t, "data/sonic/platforms/*/port_config.ini"))
	for _, ini := range dirs {
		found = append(found, readSKU(t, filepath.Dir(ini)))
	}
	if len(found) == 0 {
		t.Fatal("there are no reference platforms")
	}
	return found
}

// firstPush returns the result in the words of the manual.
func (s sku) firstPush(t *testing.T, model *configdb.Model, models string) string {
	folder := hwsku.Folder{Host: "/", Dir: s.dir}
	table, _ := sonic.HeadroomTable(s.dir)
	image := configdb.Image{Model: model, HeadroomTable: table, ASIC: folder.ASIC()}
	image.Templates = func(db configdb.DB) (configdb.DB, error) { return folder.Render(t.Context(), db) }

	result := lossless
	rows, problems, err := agent.Render(document(""), s.factory, image)
	if errors.Is(err, agent.ErrRefused) {
		refusal := problems[slices.IndexFunc(problems, agent.Problem.Refuses)].Reason
		if !strings.Contains(refusal, `"buffer-pools"`) {
			t.Fatalf("refused with other advice: %s", refusal)
		}
		result = "Needs `buffer-pools`: " + cause(t, refusal)
		rows, problems, err = agent.Render(document(statedPools), s.factory, image)
	}
	if err != nil {
		t.Fatalf("%v: %s", err, jsondoc.Summarise(problems, jsondoc.Invalid))
	}
	for _, key := range s.factory.Keys("PORT") {
		internal := strings.Contains(key, "Ethernet-") // such a port has no cable
		if err := isLossless(rows, configdb.Part(key, 1)); err != nil && !internal {
			t.Fatalf("%s is accepted, but %v", key, err)
		}
	}
	testenv.CheckYANG(t, models, modelled(rows).JSON())
	return result
}

func cause(t *testing.T, refusal string) string {
	for _, known := range [][2]string{
		{`has no buffers\S*\.j2`, "no template"},
		{`templates .* fail`, "its templates fail"},
		{`have no lossless pool`, "its templates have no lossless pool"},
		{`bytes of headroom|shared headroom pool|do not fit the buffer|does not back them`, "its templates leave too little headroom"},
		{`which drops before PFC starts`, "its templates have no lossless queue"},
	} {
		if regexp.MustCompile(known[0]).MatchString(refusal) {
			return known[1]
		}
	}
	t.Fatalf("a cause that the manual has no words for: %s", refusal)
	return ""
}

// modelled leaves out what some vendors' own port lists and names break the models with.
func modelled(rows configdb.DB) configdb.DB {
	for _, key := range rows.Keys("PORT") {
		rows[key] = configdb.Fields{"lanes": rows[key]["lanes"], "speed": rows[key]["speed"]}
	}
	delete(rows, configdb.Metadata)
	return rows
}

// isLossless follows DSCP 26 through a port's rows, with none of the agent's code.
func isLossless(rows configdb.DB, port string) error {
	qos := rows["PORT_QOS_MAP|"+port]
	class := rows["DSCP_TO_TC_MAP|"+qos["dscp_to_tc_map"]]["26"]
	group, queue := rows["TC_TO_PRIORITY_GROUP_MAP|"+qos["tc_to_pg_map"]][class], rows["TC_TO_QUEUE_MAP|"+qos["tc_to_queue_map"]][class]
	if group != "3" || queue != "3" || qos["pfc_enable"] != "3,4" {
		return fmt.Errorf("DSCP 26 goes to group %q and queue %q, with PFC on %q", group, queue, qos["pfc_enable"])
	}
	egressName := rows["BUFFER_QUEUE|"+port+"|3-4"]["profile"]
	ingress, egress := rows["BUFFER_PROFILE|"+rows["BUFFER_PG|"+port+"|3-4"]["profile"]], rows["BUFFER_PROFILE|"+egressName]
	pool := rows["BUFFER_POOL|"+ingress["pool"]]
	switch {
	case pool == nil || !rows.Has("BUFFER_POOL|"+egress["pool"]) || !strings.Contains(egressName, "lossless"):
		return fmt.Errorf("its profiles are %v and %s %v", ingress, egressName, egress)
	case rows.DynamicBuffers() && rows["CABLE_LENGTH|AZURE"][port] != "5m":
		return errors.New("buffermgrd has no length to calculate headroom from")
	case !rows.DynamicBuffers() && (number(ingress["xoff"]) == 0 || number(ingress["size"])+number(pool["xoff"]) < number(ingress["xoff"])):
		return fmt.Errorf("nothing backs the xoff of %v in %v", ingress, pool)
	}
	return nil
}

func number(text string) (n int64) {
	_, _ = fmt.Sscan(text, &n)
	return n
}

// checkManual compares the list at the end of docs/platforms.md with the results. UPDATE_GOLDEN=1 writes it.
func checkManual(t *testing.T, skus []sku, results []string) {
	const start = "| Result | HwSKUs |\n"
	counts, lines := map[string]int{}, ""
	for i, s := range skus {
		counts[results[i]]++
		lines += fmt.Sprintf("| %s | %s | %s |\n", s.platform(), filepath.Base(s.dir), results[i])
	}
	list := start + "|---|---|\n"
	for _, result := range slices.Compact(slices.Sorted(slices.Values(results))) {
		list += fmt.Sprintf("| %s | %d |\n", result, counts[result])
	}
	list += "\n| Platform | HwSKU | Result |\n|---|---|---|\n" + lines

	path := testenv.Repo("docs/platforms.md")
	text, listed, _ := strings.Cut(string(testenv.ReadFile(t, path)), start)
	if os.Getenv("UPDATE_GOLDEN") != "" {
		testenv.WriteFile(t, path, text+list, 0o644)
	} else if start+listed != list {
		t.Errorf("docs/platforms.md lists other results than %v; UPDATE_GOLDEN=1 writes these", counts)
	}
}
