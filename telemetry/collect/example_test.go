package collect_test

import (
	"context"
	"fmt"
	"time"

	"ucentral-agent/telemetry"
	"ucentral-agent/telemetry/collect"
)

// This reads the counters of the switch that it runs on.
func ExampleCollector() {
	collector := collect.New(collect.Options{Root: "/"})
	defer collector.Close()
	snapshot := collector.Poll(context.Background(), time.Now())
	if snapshot.Unreachable != "" {
		fmt.Println(snapshot.Unreachable)
		return
	}
	for _, port := range snapshot.Ports {
		if received, counted := snapshot.Value(port.Object, telemetry.RxBytes); counted {
			fmt.Println(port.Name, received)
		}
	}
}
