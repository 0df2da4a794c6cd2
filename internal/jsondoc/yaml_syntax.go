package jsondoc

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// maxSearched is the size up to which a text is read again and again to find the line of a syntax error.
const maxSearched = 256 << 10

// parseYAML returns the one document of a text. An empty one before or after it, as a spare --- makes, does not count.
func parseYAML(text []byte) (*yaml.Node, error) {
	documents, err := firstDocuments(text)
	switch {
	case err != nil:
		return nil, locate(err, text)
	case len(documents) == 0:
		return nil, &YAMLError{1, "the document is empty"}
	case len(documents) > 1:
		return nil, refuseYAML(documents[1], "a second YAML document begins here, and a switch takes one; remove the --- above")
	}
	return documents[0], nil
}

// firstDocuments returns the first two that hold anything.
func firstDocuments(text []byte) (documents []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for len(documents) < 2 {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if root := document.Content[0]; !isBlank(root) {
			documents = append(documents, root)
		}
	}
	return documents, nil
}

var (
	libraryPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	// unknownAnchor quotes what may be a password that begins with *.
	unknownAnchor = regexp.MustCompile(`^unknown anchor .*`)
	hiddenSpace   = regexp.MustCompile(`^ *\t|\x{a0}`)
)

// locate finds the first line with which the text fails so. The library names the start of the block around it, or no line.
func locate(failure error, text []byte) error {
	reason := libraryPrefix.ReplaceAllString(failure.Error(), "")
	reason = unknownAnchor.ReplaceAllString(reason, "YAML takes a * for an alias, and no anchor has this name; put the text in quotes")
	if len(text) > maxSearched {
		line := 1
		if named := libraryPrefix.FindStringSubmatch(failure.Error()); named != nil && named[1] != "" {
			line, _ = strconv.Atoi(named[1]) // it is digits
		}
		return &YAMLError{line, "here or below: " + reason}
	}
	lines := slices.Collect(bytes.Lines(text))
	index := sort.Search(len(lines)-1, func(last int) bool {
		_, err := firstDocuments(bytes.Join(lines[:last+1], nil))
		return err != nil && err.Error() == failure.Error()
	})
	switch line := lines[index]; {
	case hiddenSpace.Match(line):
		reason += "; the line has a tab or a no-break space where YAML wants plain spaces"
	case bytes.ContainsRune(line, '*') && !bytes.Contains([]byte(reason), []byte("alias")):
		reason += "; text that begins with * needs quotes"
	}
	return &YAMLError{index + 1, reason}
}
