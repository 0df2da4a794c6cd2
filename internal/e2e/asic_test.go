package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"ucentral-agent/internal/lab/sonicdb"
)

// asicState is ASIC_DB without its ids, read with none of the agent's code.
//
// A port, queue or priority group is named as in "PORT Ethernet0" or "QUEUE Ethernet0:3", and each attribute
// as in "QUEUE Ethernet0:3 WRED_PROFILE_ID". An object that it points to is spelled out. An object with no name is its own key.
type asicState map[string]string

const asicKeyPrefix = "ASIC_STATE:SAI_OBJECT_TYPE_"

var objectID = regexp.MustCompile(`oid:0x[0-9a-f]+`)

type asicReader struct {
	kinds, names map[string]string // by id
	rows         map[string]sonicdb.Row
	members      map[string][]string // the ids of a next-hop group's members
}

func readASIC(root string) (asicState, error) {
	ctx, asic, counters := context.Background(), sonicdb.Dial(root, sonicdb.ASIC), sonicdb.Dial(root, sonicdb.Counters)
	defer asic.Close()
	defer counters.Close()
	keys, scanErr := sonicdb.Scan(ctx, asic, asicKeyPrefix+"*")
	rows, readErr := sonicdb.ReadRows(ctx, asic, keys)
	if err := errors.Join(scanErr, readErr); err != nil {
		return nil, err
	}
	r := asicReader{map[string]string{}, map[string]string{}, map[string]sonicdb.Row{}, map[string][]string{}}
	for _, kind := range []string{"PORT", "QUEUE", "PG", "LAG", "BUFFER_POOL"} {
		for name, id := range counters.HGetAll(ctx, "COUNTERS_"+kind+"_NAME_MAP").Val() {
			r.names[id] = kind + " " + name
		}
	}
	for i, key := range keys {
		kind, id, _ := strings.Cut(strings.TrimPrefix(key, asicKeyPrefix), ":")
		r.kinds[id], r.rows[id] = kind, rows[i]
		if group := rows[i]["SAI_NEXT_HOP_GROUP_MEMBER_ATTR_NEXT_HOP_GROUP_ID"]; group != "" {
			r.members[group] = append(r.members[group], id)
		}
		if kind == "SWITCH" {
			r.names[id] = kind
		}
	}
	return r.state(), nil
}

func (r asicReader) state() asicState {
	state := asicState{}
	// Profiles and next hops count only through their users: an unused one changes nothing.
	standalone := strings.Fields("VLAN VLAN_MEMBER ROUTER_INTERFACE LAG_MEMBER TUNNEL_MAP_ENTRY SCHEDULER_GROUP ACL_ENTRY HASH")
	for id, kind := range r.kinds {
		switch {
		case r.names[id] != "":
			for attribute, value := range r.attributes(id) {
				state[r.names[id]+" "+attribute] = value
			}
		case kind == "ROUTE_ENTRY":
			var entry struct{ Dest string }
			_ = json.Unmarshal([]byte(id), &entry)
			if !strings.Contains(entry.Dest, ":") {
				state["ROUTE "+entry.Dest] = r.describe(id)
			}
		case slices.Contains(standalone, kind):
			state[r.describe(id)] += "+" // one mark for each such object
		}
	}
	return state
}

// saiDefaults are the values that mean the same as an attribute that was never set.
var saiDefaults = map[string]string{
	"FEC_MODE": "SAI_PORT_FEC_MODE_NONE", "PRIORITY_FLOW_CONTROL": "0", "ADMIN_STATE": "false", "ARS_ENABLE": "false", "XOFF_SIZE": "0",
	"PORT_VLAN_ID": "1", "PFC_DLR_PACKET_ACTION": "SAI_PACKET_ACTION_DROP",
}

func (r asicReader) attributes(id string) map[string]string {
	attributes := map[string]string{}
	for name, value := range r.rows[id] {
		_, name, _ = strings.Cut(name, "_ATTR_")
		switch {
		case name == "" || value == "oid:0x0" || value == saiDefaults[name]:
		case strings.HasSuffix(name, "_NOTIFY") || name == "NEXT_HOP_GROUP_ID": // an address in orchagent, and the way back up
		case name == "MAP_TO_VALUE_LIST":
			attributes[name] = mapEntries(value)
		default:
			attributes[name] = objectID.ReplaceAllStringFunc(value, r.describe)
		}
	}
	return attributes
}

func (r asicReader) describe(id string) string {
	if r.names[id] != "" {
		return r.names[id]
	}
	var parts []string
	for name, value := range r.attributes(id) {
		parts = append(parts, name+"="+value)
	}
	for _, member := range r.members[id] {
		parts = append(parts, r.describe(member))
	}
	slices.Sort(parts)
	return r.kinds[id] + "{" + strings.Join(parts, " ") + " }"
}

// mapEntries writes a QoS map as sorted pairs such as 26>3. Each side has one member that counts, and zeros.
func mapEntries(text string) string {
	var content struct {
		List []struct{ Key, Value map[string]any }
	}
	_ = json.Unmarshal([]byte(text), &content)
	side := func(members map[string]any) (value float64) {
		for _, member := range members {
			number, _ := member.(float64)
			value += number
		}
		return value
	}
	var pairs []string
	for _, entry := range content.List {
		pairs = append(pairs, fmt.Sprint(side(entry.Key), ">", side(entry.Value)))
	}
	slices.Sort(pairs)
	return "," + strings.Join(pairs, ",") + ","
}

// has returns an error unless an entry is there, and holds each of some texts.
func (s asicState) has(key string, texts ...string) error {
	for _, text := range append(texts, "") {
		if value, found := s[key]; !found || !strings.Contains(" "+value+" ", text) {
			return fmt.Errorf("%s is %q, which lacks %q", key, value, text)
		}
	}
	return nil
}

// hasObject returns an error unless an object with no name holds all of some texts.
func (s asicState) hasObject(texts ...string) error {
	for key := range s {
		if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(key, text) }) {
			return nil
		}
	}
	return fmt.Errorf("the ASIC has no object with %q", texts)
}

// differences lists the first few entries in which two states differ.
func differences(before, after map[string]string) error {
	all := maps.Clone(before)
	maps.Copy(all, after)
	var problems []error
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if before[key] != after[key] && len(problems) < 8 {
			problems = append(problems, fmt.Errorf("%.600s: was %.900q, is %.900q", key, before[key], after[key]))
		}
	}
	return errors.Join(problems...)
}
