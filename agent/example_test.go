package agent_test

import (
	"fmt"
	"log"

	"ucentral-agent/agent"
	"ucentral-agent/configdb"
)

const rail = `{"interfaces": [{
	"vlan": {"id": 101},
	"ethernet": [{"select-ports": ["1"], "vlan-tag": "un-tagged"}],
	"ipv4": {"addressing": "static", "subnet": [{"prefix": "10.10.1.1/25"}]}
}]}`

var factory = configdb.DB{"PORT|Ethernet0": {"lanes": "1,2,3,4", "speed": "400000", "admin_status": "up"}}

func ExampleRender() {
	rows, _, err := agent.Render([]byte(rail), factory, configdb.Image{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rows["VLAN_MEMBER|Vlan101|Ethernet0"])
	// Output: map[tagging_mode:untagged]
}

func ExamplePlan() {
	plan, _, err := agent.Plan([]byte(rail), factory, configdb.Image{})
	if err != nil {
		log.Fatal(err)
	}
	for i, stage := range plan.Stages {
		for _, change := range stage.Changes {
			fmt.Println(i+1, change.Edit().Action, change.Key)
		}
	}
	fmt.Println(plan.Impact())
	// Output:
	// 1 create VLAN|Vlan101
	// 2 create VLAN_MEMBER|Vlan101|Ethernet0
	// 3 create VLAN_INTERFACE|Vlan101
	// 4 create VLAN_INTERFACE|Vlan101|10.10.1.1/25
	// hitless
}
