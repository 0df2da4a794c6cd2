// Command manual writes the package's manual pages and shell completions. Usage: manual VERSION SHARE-DIRECTORY
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"ucentral-agent/internal/cli"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: manual VERSION SHARE-DIRECTORY")
	}
	version, share := os.Args[1], os.Args[2]
	var failure error
	dir := func(path string) string {
		path = filepath.Join(share, path)
		failure = errors.Join(failure, os.MkdirAll(path, 0o755))
		return path
	}
	pages, bash, zsh := dir("man/man1"), dir("bash-completion/completions"), dir("zsh/vendor-completions")
	root := cli.Commands(version)
	root.DisableAutoGenTag = true
	if err := errors.Join(failure,
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "ucentral-agent " + version, Manual: "uCentral agent"}, pages),
		root.GenBashCompletionFileV2(filepath.Join(bash, root.Name()), true),
		root.GenZshCompletionFile(filepath.Join(zsh, "_"+root.Name())),
	); err != nil {
		log.Fatal(err)
	}
}
