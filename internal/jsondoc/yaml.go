package jsondoc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxKeyBytes is YAML's own limit for a key without a ? before it. A longer one would make each merge slow.
const maxKeyBytes = 1024

// YAMLError says why a text cannot be read as YAML.
type YAMLError struct {
	Line   int
	Reason string
}

func (e *YAMLError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Reason) }

func refuseYAML(at *yaml.Node, format string, args ...any) error {
	return &YAMLError{Line: at.Line, Reason: fmt.Sprintf(format, args...)}
}

// FromYAML returns a YAML document as JSON. Each value stays on its line, so what is said of the JSON holds for the YAML.
func FromYAML(text []byte) ([]byte, error) {
	if len(text) > MaxBytes {
		return nil, errTooLarge
	}
	root, err := parseYAML(text)
	if err != nil {
		return nil, err
	}
	if root.Kind != yaml.MappingNode {
		return nil, refuseYAML(root, "expected keys with values, as in `unit: {hostname: leaf-1}`")
	}
	c := converter{line: 1}
	c.encoder = json.NewEncoder(&c.out)
	c.encoder.SetEscapeHTML(false)
	err = c.value(root, 1)
	if err != nil {
		return nil, err
	}
	return c.out.Bytes(), nil
}

// converter writes nodes as JSON. An alias counts against the limits as all that it stands for.
type converter struct {
	out     bytes.Buffer
	encoder *json.Encoder
	line    int
	values  int
}

// moveTo goes down to a node's line. What an alias brings from above stays on the alias's line.
func (c *converter) moveTo(node *yaml.Node) {
	for ; c.line < node.Line; c.line++ {
		c.out.WriteByte('\n')
	}
}

// count takes one more value at some depth, where a scalar may lie one level below the deepest list.
func (c *converter) count(node *yaml.Node, depth int) error {
	c.values++
	switch {
	case c.values > MaxValues:
		return &YAMLError{c.line, fmt.Sprintf("with its aliases written out, the document has more than the limit of %d values", MaxValues)}
	case depth > MaxDepth && node.Kind != yaml.ScalarNode:
		return &YAMLError{c.line, fmt.Sprintf("the document is nested deeper than the limit of %d", MaxDepth)}
	}
	return nil
}

func (c *converter) value(written *yaml.Node, depth int) error {
	node := resolved(written)
	if written.Kind == yaml.AliasNode || node.Kind == yaml.ScalarNode { // a block begins on the line of its key
		c.moveTo(written)
	}
	err := c.count(node, depth)
	if err == nil {
		err = checkMarks(node)
	}
	switch {
	case err != nil:
		return err
	case node.Kind == yaml.MappingNode:
		err = c.object(node, depth)
	case node.Kind == yaml.SequenceNode:
		err = c.list(node, depth)
	default:
		c.scalar(node)
	}
	if err == nil && c.out.Len() > MaxBytes {
		return &YAMLError{c.line, fmt.Sprintf("as JSON, with its aliases written out, the document is larger than the limit of %d bytes", MaxBytes)}
	}
	return err
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// checkMarks refuses text that begins with ! or &, which YAML would swallow. The text may be a password, so it is not shown.
func checkMarks(node *yaml.Node) error {
	switch {
	case node.Style&yaml.TaggedStyle != 0 && (node.Tag != "!!str" || node.Kind != yaml.ScalarNode):
		return refuseYAML(node, "YAML takes a ! for a tag, and a document has none; put the text in quotes")
	case node.Anchor != "" && isBlank(node):
		return refuseYAML(node, "YAML takes a & for an anchor, which leaves no value; put the text in quotes")
	}
	return nil
}

func isBlank(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.Style == 0 && node.Value == ""
}

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)

// scalar leaves as text all that is no number or truth in JSON too. YAML 1.1 would make false of no, 8 of 010 and 210 of 3:30.
func (c *converter) scalar(node *yaml.Node) {
	if node.Style != 0 {
		c.text(node.Value)
		return
	}
	switch node.Value {
	case "", "~", "null", "Null", "NULL":
		c.out.WriteString("null")
	case "true", "True", "TRUE", "false", "False", "FALSE":
		c.out.WriteString(strings.ToLower(node.Value))
	default:
		if jsonNumber.MatchString(node.Value) {
			c.out.WriteString(node.Value)
		} else {
			c.text(node.Value)
		}
	}
}

func (c *converter) text(text string) {
	_ = c.encoder.Encode(text)      // any string can be encoded
	c.out.Truncate(c.out.Len() - 1) // the encoder ends the line
}

func (c *converter) list(node *yaml.Node, depth int) error {
	c.out.WriteByte('[')
	for i, item := range node.Content {
		if i > 0 {
			c.out.WriteByte(',')
		}
		c.moveTo(item)
		if err := c.value(item, depth+1); err != nil {
			return err
		}
	}
	c.out.WriteByte(']')
	return nil
}

func (c *converter) object(node *yaml.Node, depth int) error {
	c.out.WriteByte('{')
	err := c.members(node, depth, depth, map[string]bool{})
	c.out.WriteByte('}')
	return err
}

// members writes those of a mapping whose keys are not taken yet. Its own keys go before those that it merges in with <<.
// nesting counts those merges on top of the depth, since a mapping can merge itself.
func (c *converter) members(mapping *yaml.Node, depth, nesting int, taken map[string]bool) error {
	own, err := claimKeys(mapping, taken)
	if err != nil {
		return err
	}
	for i := 0; i < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		c.moveTo(key)
		switch {
		case isMerge(key):
			err = c.merge(value, depth, nesting+1, taken)
		case own[key]:
			err = c.member(key, value, depth)
		default:
			err = c.count(key, depth) // what is overridden costs time too
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isMerge(key *yaml.Node) bool {
	return key.Kind == yaml.ScalarNode && key.Style == 0 && key.Value == "<<"
}

// claimKeys adds a mapping's keys to those taken, and returns the ones that were free.
func claimKeys(mapping *yaml.Node, taken map[string]bool) (map[*yaml.Node]bool, error) {
	own, lines := map[*yaml.Node]bool{}, map[string]int{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		if key.Kind != yaml.ScalarNode {
			return nil, refuseYAML(key, "expected a word as the key; put text that begins with {, [ or * in quotes")
		}
		if len(key.Value) > maxKeyBytes {
			return nil, refuseYAML(key, "the key is longer than the limit of %d bytes", maxKeyBytes)
		}
		if mapping.Style&yaml.FlowStyle != 0 && isBlank(mapping.Content[i+1]) { // it may be part of a password, so it is not shown
			return nil, refuseYAML(key, "between { and } a key has no value; put a space after each colon, and quotes around text with a comma")
		}
		if first, repeated := lines[key.Value]; repeated {
			return nil, refuseYAML(key, "the key %s is given twice, first on line %d", quote(key.Value), first)
		}
		lines[key.Value] = key.Line
		if !isMerge(key) {
			own[key] = !taken[key.Value]
			taken[key.Value] = true
		}
	}
	return own, nil
}

var commentLikeText = regexp.MustCompile(`^#[^\s#]`)

func (c *converter) member(key, value *yaml.Node, depth int) error {
	if isBlank(value) && commentLikeText.MatchString(key.LineComment+value.LineComment) {
		return refuseYAML(key, "YAML takes a # for a comment, which leaves no value; put the text in quotes, or a space after the #")
	}
	if err := checkMarks(key); err != nil {
		return err
	}
	if written := bytes.TrimRight(c.out.Bytes(), "\n"); written[len(written)-1] != '{' {
		c.out.WriteByte(',')
	}
	c.text(key.Value)
	c.out.WriteByte(':')
	return c.value(value, depth+1)
}

// merge writes the members of the mapping, or of the list of mappings, that follows <<. The first to have a key gives it.
func (c *converter) merge(from *yaml.Node, depth, nesting int, taken map[string]bool) error {
	sources := []*yaml.Node{from}
	if from.Kind == yaml.SequenceNode {
		sources = from.Content
	}
	for _, source := range sources {
		mapping := resolved(source)
		if mapping.Kind != yaml.MappingNode {
			return refuseYAML(source, "<< takes keys with values, or a list of those")
		}
		err := c.count(mapping, nesting)
		if err == nil {
			err = c.members(mapping, depth, nesting, taken)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
