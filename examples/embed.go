// Package examples carries the reference fabric inside the lab's binary.
package examples

import "embed"

// Files holds inventory.csv, topology.csv and one document for each switch, named <hostname>.json.
//
//go:embed *.csv *.json
var Files embed.FS
