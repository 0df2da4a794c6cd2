package diagnosis

import (
	"fmt"
	"regexp"
	"strings"
)

func percent(share float64) string {
	if share > 0 && share < 0.095 {
		return fmt.Sprintf("%.2g%%", 100*share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// portNames lists the first few ports of one switch.
func portNames(ports []*port) string {
	const most = 4
	var names []string
	for _, p := range ports[:min(len(ports), most)] {
		names = append(names, p.name)
	}
	if len(ports) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(ports)-most)
	}
	return strings.Join(names, ", ")
}

var plainWord = regexp.MustCompile(`^[\w./:@][\w./:@-]*$`)

// remotely returns a command that runs on a device. Names come from the sheets, and someone will paste the command into a shell.
func remotely(device *node, command string, args ...string) string {
	words := []string{"ssh", quoted(device.Name), command}
	for _, arg := range args {
		words = append(words, quoted(quoted(arg))) // once for each of the two shells
	}
	return strings.Join(words, " ")
}

func quoted(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
