package roce_test

import (
	"fmt"

	"ucentral-agent/roce"
)

func ExampleHeadroom() {
	const table = `# speed cable size xon xoff threshold
400000 5m 1248 2288 141312 0
400000 45m 1248 2288 182272 0`
	xoff, _ := roce.Headroom(400_000, 25, 9100, table)
	fmt.Println(xoff)
	// Output: 161792
}
