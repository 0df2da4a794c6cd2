package cli

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"ucentral-agent/internal/console"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/intent"
	"ucentral-agent/internal/fabric/transport"
)

// tokenVariable holds the gateway's token. No flag does, since other users can read a command line.
const tokenVariable = "UCENTRAL_TOKEN"

// reachFlags say how to reach the switches, in place of the intent.
type reachFlags struct {
	gateway, tokenFile, caFile, sshUser string
	apiKey                              bool
}

func (f *reachFlags) register(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&f.gateway, "gateway", "", "the REST API's `URL`, as https://HOST[:16002], in place of the intent's")
	flags.StringVar(&f.tokenFile, "token-file", "", "`FILE` with the gateway's token (default: the variable "+tokenVariable+")")
	flags.BoolVar(&f.apiKey, "api-key", false, "the token is an API key, not a bearer token")
	flags.StringVar(&f.caFile, "ca", "", "PEM `FILE` of the authorities to trust (default: the intent's, or else the system's)")
	flags.StringVar(&f.sshUser, "ssh", "", "reach the switches by ssh as `USER`, in place of a gateway")
	root.MarkFlagsMutuallyExclusive("gateway", "ssh")
}

// amend gives an intent the flags' transport.
func (f reachFlags) amend(in *intent.Intent) error {
	switch {
	case f.sshUser != "" && !intent.UserName.MatchString(f.sshUser):
		return console.Usagef("--ssh %.80q: expected a user name", f.sshUser)
	case f.sshUser != "":
		in.Gateway, in.SSH = nil, &intent.SSH{User: f.sshUser, Sudo: f.sshUser != "root"}
	case f.gateway != "":
		in.Gateway, in.SSH = cmp.Or(in.Gateway, &intent.Gateway{}), nil
		in.Gateway.URL = f.gateway
	}
	if g := in.Gateway; g != nil {
		g.CA, g.APIKey = cmp.Or(f.caFile, g.CA), f.apiKey || g.APIKey
	}
	return nil
}

// connect returns the way to some switches. It sends nothing.
func (a *app) connect(in *intent.Intent, switches []*fabric.Device) (transport.Transport, error) {
	if in.SSH != nil {
		wrong := &fabric.Plan{}
		for _, s := range switches {
			if _, err := s.Destination(); err != nil {
				wrong.Report(fabric.Unreadable, in.Inventory, s.Line(), err.Error())
			}
		}
		if wrong.Problems != nil {
			return nil, a.refuse(wrong, "the inventory has problems")
		}
		return transport.SSH(*in.SSH), nil
	}
	if in.Gateway == nil {
		return nil, console.Usagef("say how to reach the switches: give the intent a gateway or ssh, or use --gateway or --ssh")
	}
	if a.gateway != nil {
		return a.gateway, nil
	}
	token, err := a.reach.token()
	if err != nil {
		return nil, err
	}
	roots, err := readRoots(in.Gateway.CA)
	if err != nil {
		return nil, err
	}
	a.gateway, err = transport.NewGateway(in.Gateway.URL, token, roots)
	if err != nil {
		return nil, console.UsageError{Err: err}
	}
	if in.Gateway.APIKey {
		a.gateway.UseAPIKey()
	}
	return a.gateway, nil
}

func (f reachFlags) token() (string, error) {
	if f.tokenFile == "" && os.Getenv(tokenVariable) == "" {
		return "", console.Usagef("give the gateway's token in %s or with --token-file", tokenVariable)
	}
	if f.tokenFile == "" {
		return strings.TrimSpace(os.Getenv(tokenVariable)), nil
	}
	text, err := os.ReadFile(f.tokenFile)
	if failure, failed := errors.AsType[*os.PathError](err); failed {
		return "", fmt.Errorf("--token-file: %w", failure.Err) // without the name, which may be the token by mistake
	}
	return strings.TrimSpace(string(text)), err
}

// readRoots returns nil for the system's.
func readRoots(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return roots, nil
}

// reachPlan is readPlan and connect, for a command that only looks at the switches.
func (a *app) reachPlan() (*fabric.Plan, transport.Transport, error) {
	in, plan, err := a.readPlan()
	if err != nil {
		return nil, nil, err
	}
	way, err := a.connect(in, plan.Switches)
	return plan, way, err
}
