package cli

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/api"
	"ucentral-agent/internal/console"
)

// completionPatience keeps the shell from hanging on a busy daemon.
const completionPatience = 2 * time.Second

// offer returns the words that can be a command's argument. Without the daemon it has none.
type offer func(ctx context.Context, a *app, cmd *cobra.Command) []cobra.Completion

// addCompletions has the shell offer what this switch has. A command's usage line says what it takes.
func addCompletions(a *app, cmd *cobra.Command) {
	for _, below := range cmd.Commands() {
		addCompletions(a, below)
	}
	_, usage, _ := strings.Cut(cmd.Use, " ")
	switch argument, _, _ := strings.Cut(usage, " "); argument {
	case "[PORT...]":
		cmd.ValidArgsFunction = completion(a, offerPorts, true)
	case "PORT", "WHAT":
		cmd.ValidArgsFunction = completion(a, offerPorts, false)
	case "PORT|CODE":
		cmd.ValidArgsFunction = completion(a, offerSilences, false)
	case "[N]":
		cmd.ValidArgsFunction = completion(a, offerRevisions, false)
	}
}

func completion(a *app, words offer, takesMany bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
		if len(given) > 0 && !takesMany {
			return nil, directive
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
		defer cancel()
		return slices.DeleteFunc(words(ctx, a, cmd), func(offered cobra.Completion) bool {
			word, _, _ := strings.Cut(offered, "\t")
			// A shell would put whatever else a row's name holds on the command line.
			return !strings.HasPrefix(word, typed) || slices.Contains(given, word) || !plainWord.MatchString(word)
		}), directive
	}
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func switchNames(ctx context.Context, a *app) api.Names {
	names, _ := api.Call[api.Names](ctx, a.host(), "names", api.Order{})
	return names
}

func offerPorts(ctx context.Context, a *app, _ *cobra.Command) []cobra.Completion {
	return switchNames(ctx, a).Ports
}

func offerSilences(ctx context.Context, a *app, cmd *cobra.Command) []cobra.Completion {
	names := switchNames(ctx, a)
	if cmd.Flags().Changed("end") {
		return names.Silenced
	}
	return slices.Concat(names.Ports, names.Codes)
}

func offerRevisions(ctx context.Context, a *app, _ *cobra.Command) (offered []cobra.Completion) {
	entries, _ := listHistory(ctx, a)
	for _, e := range entries {
		if e.Error == "" {
			about := fmt.Sprintf("revision %d, %s by %s, %s", e.Number, e.Action, e.Who, clock(e.Time))
			offered = append(offered, cobra.CompletionWithDesc(strconv.Itoa(e.Back), console.Printable(about)))
		}
	}
	return offered
}
