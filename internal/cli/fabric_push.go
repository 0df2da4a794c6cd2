package cli

import (
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/rollout"
)

// tokenVariable holds the gateway's token. No flag does, since other users can read a command line.
const tokenVariable = "UCENTRAL_TOKEN"

// gatewayFlags say how to reach the gateway.
type gatewayFlags struct {
	address, tokenFile, caFile string
	apiKey                     bool
}

func (f gatewayFlags) open() (*rollout.Gateway, error) {
	token := os.Getenv(tokenVariable)
	if f.tokenFile != "" {
		text, err := os.ReadFile(f.tokenFile)
		if failure, failed := errors.AsType[*os.PathError](err); failed {
			return nil, fmt.Errorf("--token-file: %w", failure.Err) // without the name, which may be the token by mistake
		}
		token = string(text)
	} else if token == "" {
		return nil, usageError{errors.New("give the gateway's token in " + tokenVariable + " or with --token-file")}
	}
	var roots *x509.CertPool
	if f.caFile != "" {
		text, err := os.ReadFile(f.caFile)
		if err != nil {
			return nil, err
		}
		roots = x509.NewCertPool()
		if !roots.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%s holds no PEM certificate", f.caFile)
		}
	}
	gateway, err := rollout.NewGateway(f.address, strings.TrimSpace(token), roots)
	if err != nil {
		return nil, usageError{err}
	}
	if f.apiKey {
		gateway.UseAPIKey()
	}
	return gateway, nil
}

// deployment is the result of fabric push.
type deployment struct {
	Outcomes map[rollout.Outcome]int `json:"outcomes"`
	Switches []rollout.Result        `json:"switches"`
}

func pushCommand(a *app) *cobra.Command {
	var reach gatewayFlags
	var inventory, canary string
	var size int
	cmd := &cobra.Command{
		Use: "push DIR --inventory CSV --gateway URL", Args: cobra.ExactArgs(1),
		Short: "Send the documents in DIR through the OpenWiFi gateway: one canary, then waves, stopping at the first refusal",
		RunE: func(cmd *cobra.Command, args []string) error {
			gateway, err := reach.open()
			if err != nil {
				return err
			}
			file, err := fabric.ReadFile(inventory, fabric.MaxInventoryBytes)
			if err != nil {
				return err
			}
			plan := fabric.ReadInventory(file)
			planProblems(&a.printer, plan, "error")
			if len(plan.Problems) > 0 {
				return shownError{"the inventory has problems", plan.Problems}
			}
			waves, err := rollout.Waves(plan.Switches, canary, size)
			if err != nil {
				return usageError{err}
			}
			done := 0
			results, err := rollout.Run(cmd.Context(), gateway, args[0], waves, func(r rollout.Result) {
				wave := fmt.Sprintf("wave %d of %d", r.Wave, len(waves)-1)
				done++
				if r.Wave == 0 {
					wave = "canary"
				}
				a.warn("[%d/%d] %s: %s %s", done, len(plan.Switches), wave, r.Switch, r.Outcome)
			})
			if err != nil {
				return err
			}
			result := deployment{map[rollout.Outcome]int{}, results}
			for _, r := range results {
				result.Outcomes[r.Outcome]++
			}
			lacking := len(results) - result.Outcomes[rollout.Applied] - result.Outcomes[rollout.Partial]
			reason := fmt.Sprintf("%d of %d switches have not applied their document", lacking, len(results))
			return failIf(lacking > 0, reason, emit(a, result, showDeployment))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&inventory, "inventory", "", "`CSV` of the switches to send to")
	flags.StringVar(&reach.address, "gateway", "", "the REST API's `URL`, as https://HOST[:16002]")
	flags.StringVar(&reach.tokenFile, "token-file", "", "`FILE` with the bearer token (default: the variable "+tokenVariable+")")
	flags.BoolVar(&reach.apiKey, "api-key", false, "the token is an API key, not a bearer token")
	flags.StringVar(&reach.caFile, "ca", "", "PEM `FILE` of the authorities to trust (default: the system's)")
	flags.StringVar(&canary, "canary", "", "the `SWITCH` that goes first (default: the first leaf)")
	flags.IntVar(&size, "wave", 16, "switches to send to at once")
	return require(cmd, "inventory", "gateway")
}

func showDeployment(out *printer, d deployment) {
	for _, r := range d.Switches {
		if r.Outcome != rollout.Applied && r.Outcome != rollout.NotSent {
			out.say("%s %s: %s", r.Switch, r.Outcome, strings.Join(append([]string{r.Text}, r.Rejected...), "\n  "))
		}
	}
	var counts []string
	for _, outcome := range []rollout.Outcome{rollout.Applied, rollout.Partial, rollout.Refused, rollout.Failed, rollout.Unanswered, rollout.NotSent} {
		if d.Outcomes[outcome] > 0 {
			counts = append(counts, fmt.Sprint(d.Outcomes[outcome], " ", outcome))
		}
	}
	out.say("Switches: %s", strings.Join(counts, ", "))
}
