package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// Limits of the settings file. An alias counts as all that it stands for.
const (
	maxFileBytes = 64 << 10
	maxDepth     = 16
	maxValues    = 5000
)

// readFile reads at most one byte past the limit. A missing file is an empty one.
func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFileBytes+1))
}

// parseYAML returns the documents of a file that is within the limits. Only the first may hold anything.
func parseYAML(text []byte) ([]*yaml.Node, error) {
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("the file is larger than the limit of %d KiB", maxFileBytes>>10)
	}
	var documents []*yaml.Node
	var values int
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		document := &yaml.Node{}
		err := decoder.Decode(document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, nameInvisible(err, text)
		}
		if len(documents) > 0 && !isNull(document.Content[0]) {
			return nil, fmt.Errorf("line %d: a second YAML document begins here, whose settings would not count; remove the ---", document.Line)
		}
		if err := checkNode(document.Content[0], 1, &values); err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// checkNode finds what would be costly to decode. The decoder reports every pair of equal keys, for one.
func checkNode(node *yaml.Node, depth int, values *int) error {
	*values++
	if *values > maxValues {
		return fmt.Errorf("line %d: with its aliases written out, the file has more than the limit of %d keys and values", node.Line, maxValues)
	}
	if depth > maxDepth {
		return fmt.Errorf("line %d: nested deeper than the limit of %d", node.Line, maxDepth)
	}
	node = resolved(node)
	lines := map[string]int{}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			key := resolved(child).Value
			if first, repeated := lines[key]; repeated {
				return fmt.Errorf("line %d: the key %.60q is already defined at line %d", child.Line, key, first)
			}
			lines[key] = child.Line
		}
		if err := checkNode(child, depth+1, values); err != nil {
			return err
		}
	}
	return nil
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

var invisible = regexp.MustCompile(`(?m)^ *\t|^[^#\n]*\x{a0}`)

// nameInvisible adds to the parser's message what the eye cannot see.
func nameInvisible(err error, text []byte) error {
	at := invisible.FindIndex(text)
	if at == nil {
		return err
	}
	return fmt.Errorf("%w (line %d has a tab or a no-break space where YAML wants plain spaces)", err, 1+bytes.Count(text[:at[0]], []byte("\n")))
}

// checkUnshared returns an error if an alias below root stands for node.
func checkUnshared(root, node *yaml.Node) error {
	if root.Alias == node {
		return fmt.Errorf("line %d: the alias on line %d would change with &%s; edit the file", node.Line, root.Line, node.Anchor)
	}
	for _, child := range root.Content {
		if err := checkUnshared(child, node); err != nil {
			return err
		}
	}
	return nil
}

// checkReplaceable is checkUnshared for a node and all that it holds.
func checkReplaceable(root, node *yaml.Node) error {
	for _, child := range node.Content {
		if err := checkReplaceable(root, child); err != nil {
			return err
		}
	}
	return checkUnshared(root, node)
}

// checkSection returns an error unless one key of a section can change by itself.
func checkSection(root, section *yaml.Node) error {
	switch {
	case section.Kind == yaml.AliasNode:
		return fmt.Errorf("line %d: the section is the alias *%s; edit the file", section.Line, section.Value)
	case section.Kind != yaml.MappingNode && !isNull(section):
		return fmt.Errorf("line %d: expected keys with values; edit the file", section.Line)
	case member(section, "<<") != nil:
		return fmt.Errorf("line %d: the section takes keys from another with <<; edit the file", member(section, "<<").Line)
	}
	return checkUnshared(root, section)
}
