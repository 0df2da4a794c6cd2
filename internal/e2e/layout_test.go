package e2e

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ucentral-agent/internal/testenv"
)

func TestImportsRunOneWay(t *testing.T) {
	translators := []string{"ports", "roce", "bgp", "ars", "ptp", "forwarding"}
	outside := []string{"os", "os/exec", "net", "redisdb", "sonic"}
	clock := regexp.MustCompile(`time\.(Now|Since|Until|Sleep|After|Tick|New)`)
	for _, translator := range translators {
		for _, file := range files(t, testenv.Repo("internal", translator, "*.go")) {
			if !strings.HasSuffix(file, "_test.go") && clock.Match(testenv.ReadFile(t, file)) {
				t.Errorf("%s reads the clock, but a translator is pure", file)
			}
		}
	}
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	list.Dir = testenv.Repo()
	short := strings.NewReplacer("ucentral-agent/internal/configdb/redisdb", "redisdb", "ucentral-agent/internal/", "", "ucentral-agent/", "")
	for line := range strings.Lines(short.Replace(string(must(list.Output())(t)))) {
		imports := strings.Fields(line)
		from := imports[0]
		inLab := strings.HasPrefix(from, "lab") || from == "cmd/ucentral-lab" || from == "testenv" || strings.HasSuffix(from, "test")
		for _, to := range imports[1:] {
			var broken string
			switch top, _, _ := strings.Cut(to, "/"); {
			case top == "lab" && !inLab:
				broken = "only the lab and tests know the lab"
			case strings.Contains(to, "go-redis") && from != "redisdb" && !inLab:
				broken = "only redisdb talks to Redis"
			case slices.Contains(translators, from) && (slices.Contains(translators, to) || slices.Contains(outside, to) || top == "agent"):
				broken = "a translator is pure, and knows no other"
			case from == "configdb" && (slices.Contains(translators, top) || top == "agent" || to == "redisdb"):
				broken = "configdb is the bottom layer"
			case from == "agent/ucentral" && (top == "configdb" || to == "redisdb"):
				broken = "the protocol knows no SONiC table"
			case strings.HasPrefix(from, "lab/standin") && (top == "configdb" || top == "agent" || slices.Contains(translators, top)):
				broken = "the stand-in is an independent reading of SONiC"
			}
			if broken != "" {
				t.Errorf("%s imports %s, but %s", from, to, broken)
			}
		}
	}
}
