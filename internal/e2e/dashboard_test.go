package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"ucentral-agent/internal/switchtest"
	"ucentral-agent/internal/testenv"
	"ucentral-agent/telemetry"
)

type dashboard struct {
	Templating struct {
		List []struct{ Name, Type, Query, AllValue string }
	}
	Panels []struct {
		Title   string
		Targets []struct{ Expr, LegendFormat string }
	}
}

func TestEveryDashboardQueryReturnsData(t *testing.T) {
	s, b := watchedSwitch(t)
	metrics := freeAddress(t)
	server := startPrometheus(t, metrics)
	giveEveryPanelSomethingToShow(s)
	b.settings = fmt.Sprintf("metrics: %q", metrics)
	b.connect()

	shipped := files(t, testenv.Repo("packaging/monitoring/*.json"))
	if len(shipped) == 0 {
		t.Fatal("no dashboard is shipped")
	}
	for _, file := range shipped {
		var d dashboard
		check(t, json.Unmarshal(testenv.ReadFile(t, file), &d))
		if len(d.Panels) == 0 {
			t.Errorf("%s has no panel", file)
		}
		start, from := time.Now(), s.Now
		testenv.Eventually(t, func() error {
			s.Advance(time.Since(start) - s.Now.Sub(from))
			return errors.Join(d.check(server, true), d.check(server, false))
		})
	}
}

// giveEveryPanelSomethingToShow adds drops, an alarm and a pool, and has every group of counters polled each second.
func giveEveryPanelSomethingToShow(s *switchtest.Switch) {
	s.Rate("Ethernet0:0", telemetry.QueueDroppedPackets, 100)
	s.Rate("Ethernet0:0", telemetry.IngressDroppedPackets, 100)
	s.Write(switchtest.State, "FAN_INFO|fan1", "status", "False")
	s.Write(switchtest.Counters, "COUNTERS_BUFFER_POOL_NAME_MAP", "ingress_lossless_pool", "oid:0x9000")
	s.Write(switchtest.Counters, "COUNTERS:oid:0x9000", telemetry.PoolPeak.Info().Field, 1_000_000)
	for group := range telemetry.FirstDetail {
		s.Intervals[group], s.NextPoll[group] = time.Second, s.Now
		s.Write(switchtest.Config, "FLEX_COUNTER_TABLE|"+group.Info().ConfigKey, "FLEX_COUNTER_STATUS", "enable", "POLL_INTERVAL", 1000)
	}
}

// check fills in the variables as Grafana does, with All or with the first value of each, and runs every query.
func (d dashboard) check(server prometheus, all bool) error {
	values := []string{"$__rate_interval", "1m"}
	fill := func(text string) string { return strings.NewReplacer(values...).Replace(text) }
	for _, variable := range d.Templating.List {
		if variable.Type != "query" {
			continue
		}
		parts := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(fill(variable.Query))
		if parts == nil {
			return fmt.Errorf("the variable %s is not made by label_values", variable.Name)
		}
		series, err := server.query(parts[1])
		if err != nil {
			return fmt.Errorf("the variable %s: %w", variable.Name, err)
		}
		value := variable.AllValue
		if !all {
			value = series[0][parts[2]]
			for _, labels := range series {
				value = min(value, labels[parts[2]])
			}
		}
		values = append(values, "$"+variable.Name, value)
	}
	var problems []error
	for _, panel := range d.Panels {
		for _, target := range panel.Targets {
			series, err := server.query(fill(target.Expr))
			if err == nil {
				err = checkLegend(target.LegendFormat, series)
			}
			if err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", panel.Title, err))
			}
		}
	}
	return errors.Join(problems...)
}

// checkLegend wants every label that a legend names, and no two lines with one name.
func checkLegend(format string, series []map[string]string) error {
	seen := map[string]bool{}
	for _, labels := range series {
		legend := format
		for name, value := range labels {
			legend = strings.ReplaceAll(legend, "{{"+name+"}}", value)
		}
		if format != "" && (seen[legend] || strings.Contains(legend, "{{")) {
			return fmt.Errorf("the legend %q does not name %v", format, labels)
		}
		seen[legend] = true
	}
	return nil
}

// prometheus is the address of a real server.
type prometheus string

func startPrometheus(t *testing.T, target string) prometheus {
	dir, address := t.TempDir(), freeAddress(t)
	config := filepath.Join(dir, "prometheus.yml")
	testenv.WriteFile(t, config, fmt.Sprintf("scrape_configs: [{job_name: switches, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]", target), 0o644)
	server := exec.Command(testenv.Program(t, "prometheus"), "--config.file", config, "--storage.tsdb.path", dir, "--web.listen-address", address, "--log.level", "error")
	server.Stderr, server.SysProcAttr = t.Output(), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	return prometheus(address)
}

// query returns the labels of each series. It fails unless there is one, and each has a number.
func (p prometheus) query(expression string) ([]map[string]string, error) {
	response, err := http.PostForm("http://"+string(p)+"/api/v1/query", url.Values{"query": {expression}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var reply struct {
		Error string
		Data  struct {
			Result []struct {
				Metric map[string]string
				Value  [2]any
			}
		}
	}
	err = json.NewDecoder(response.Body).Decode(&reply)
	if err != nil {
		return nil, err
	}
	var series []map[string]string
	for _, result := range reply.Data.Result {
		if value := result.Value[1]; value == "NaN" || value == "+Inf" || value == "-Inf" {
			return nil, fmt.Errorf("%s is %s for %v", expression, value, result.Metric)
		}
		series = append(series, result.Metric)
	}
	if len(series) == 0 {
		return nil, fmt.Errorf("%s has no data %s", expression, reply.Error)
	}
	return series, nil
}
