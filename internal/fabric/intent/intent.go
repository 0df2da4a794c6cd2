// Package intent reads fabric.yaml, lays its pieces over the generated documents, and checks the result without a network.
package intent

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"ucentral-agent/internal/document"
	"ucentral-agent/internal/fabric"
	"ucentral-agent/internal/fabric/ztp"
	"ucentral-agent/internal/jsondoc"
)

// Intent is everything about a fabric that is not in its two sheets.
type Intent struct {
	// File is "" for an intent that flags have made up.
	File                string
	Inventory, Topology string
	// LedgerDir is the folder of assignments.lock.
	LedgerDir string
	// At most one of Gateway and SSH is set.
	Gateway *Gateway
	SSH     *SSH
	Options fabric.Options
	ZTP     ztp.Site
	Hosts   Hosts

	pieces []piece
}

// Gateway says how to reach the controller's REST API.
type Gateway struct {
	URL, CA string
	APIKey  bool
}

// SSH says how to log in to the switches. Whatever is not set is left to ssh's own configuration.
type SSH struct {
	User string
	Port int
	Sudo bool
}

// Problems is what is wrong with an intent or its sheets.
type Problems []fabric.Problem

func (p Problems) Error() string {
	return fmt.Sprintf("%v (%s)", p[0], fabric.Plural(len(p), "problem"))
}

// Default returns the intent of a fabric that has no fabric.yaml.
func Default() *Intent { return &Intent{Options: fabric.DefaultOptions()} }

// Read reads a fabric.yaml. What is wrong inside it comes back as Problems.
func Read(path string) (*Intent, error) {
	info, err := os.Stat(path)
	if err == nil && info.Size() > jsondoc.MaxBytes {
		err = fmt.Errorf("%s is larger than the limit of %d MiB", path, jsondoc.MaxBytes>>20)
	}
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse reads the text of the fabric.yaml at a path.
func Parse(path string, text []byte) (*Intent, error) {
	report := &jsondoc.Report{}
	var root jsondoc.Value
	lines := strings.Split(string(text), "\n")
	text, err := document.Read(text)
	if err == nil {
		root, err = jsondoc.Parse(text, report)
	}
	if unread, is := errors.AsType[*jsondoc.YAMLError](err); is {
		return nil, Problems{{File: path, Line: unread.Line, Kind: fabric.Unreadable, Text: unread.Reason}}
	}
	if err != nil || !root.IsObject() {
		err = cmp.Or(err, errors.New("expected the keys version, inventory and topology"))
		return nil, Problems{{File: path, Kind: fabric.Unreadable, Text: err.Error()}}
	}

	i := Default()
	i.File, i.LedgerDir = path, filepath.Dir(path)
	i.read(root)
	for _, group := range []string{forAll, forRoles, forRails, forSwitches} {
		refuseBlanks(root.Get(group), lines)
	}
	var problems Problems
	for _, p := range report.Problems {
		problems = append(problems, fabric.Problem{File: path, Line: p.Line, Kind: fabric.Unreadable, Text: p.String()})
	}
	if problems != nil {
		return nil, problems
	}
	return i, nil
}

func (i *Intent) read(root jsondoc.Value) {
	root.Closed("version", "inventory", "topology", "gateway", "ssh", "pools", "servers", "paths", "accept", "ztp", "hosts", "all", "roles", "rails", "switches")
	if version := root.Get("version").Required(); version.Int(0, 1<<31, 1) != 1 {
		version.Expected("1; a later version needs a later ucentral-fabric")
	}
	i.Inventory, i.Topology = i.path(root.Get("inventory").Required()), i.path(root.Get("topology").Required())
	i.readTransport(root.Get("gateway"), root.Get("ssh"))
	i.readPools(root.Get("pools"))
	i.Options.Style.Routed = root.Get("servers").OneOf("vlan", "vlan", "routed") == "routed"
	paths := root.Get("paths").OneOf("ecmp", "ecmp", "weighted", "adaptive", "pinned")
	i.Options.Style.Weights, i.Options.Style.Pinned = WeightsOf[paths], paths == "pinned"
	for _, kind := range root.Get("accept").Items() {
		i.Options.Accept = append(i.Options.Accept, fabric.Kind(kind.OneOf("", string(fabric.Oversubscription), string(fabric.RailPattern))))
	}
	if site := root.Get("ztp"); expectObject(site) {
		site.Closed("url", "server")
		i.ZTP.URL = site.Get("url").Match(ztp.URLForm, "an http or https address, with no user or query")
		i.ZTP.Server = site.Get("server").Match(ztp.ServerForm, "HOST or HOST:PORT")
	}
	i.Hosts = readHosts(root.Get("hosts"))
	i.pieces = readPieces(root)
}

// WeightsOf has the mode of bgp.wcmp for each value of paths that needs one.
var WeightsOf = map[string]string{"weighted": "static", "adaptive": "adaptive"}

// path reads the name of a file, which is relative to the intent's own.
func (i *Intent) path(v jsondoc.Value) string {
	name := v.Text(4096, "")
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(i.File), name)
}

// UserName matches what ssh cannot take for an option.
var UserName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@-]{0,63}$`)

func (i *Intent) readTransport(gateway, ssh jsondoc.Value) {
	if token := gateway.Get("token"); token.Exists() {
		token.Invalid("a token does not belong in version control; give it in UCENTRAL_TOKEN or with --token-file")
	} else if expectObject(gateway) {
		gateway.Closed("url", "ca", "api-key")
		i.Gateway = &Gateway{URL: gateway.Get("url").Required().Text(2048, ""), CA: i.path(gateway.Get("ca")), APIKey: gateway.Get("api-key").Bool(false)}
	}
	if ssh.Exists() && (!ssh.Present() || expectObject(ssh)) {
		ssh.Closed("user", "port", "sudo")
		i.SSH = &SSH{User: ssh.Get("user").Match(UserName, "a user name"), Port: int(ssh.Get("port").Int(1, 65535, 0))}
		i.SSH.Sudo = ssh.Get("sudo").Bool(i.SSH.User != "root")
	}
	if i.Gateway != nil && i.SSH != nil {
		ssh.Invalid("stands in place of gateway; remove one of them")
	}
}

// Site returns what ZTP needs. The switches' controller is on the gateway's host, unless the intent says otherwise.
func (i *Intent) Site() ztp.Site {
	site := i.ZTP
	if site.Server != "" || i.Gateway == nil {
		return site
	}
	address, err := url.Parse("https://" + strings.TrimPrefix(i.Gateway.URL, "https://"))
	if err == nil && ztp.ServerForm.MatchString(address.Hostname()) {
		site.Server = address.Hostname()
	}
	return site
}

// expectObject reports whether a value is an object. It is an error to be anything else but absent.
func expectObject(v jsondoc.Value) bool {
	if v.Present() && !v.IsObject() {
		v.Expected("keys and their values")
	}
	return v.IsObject()
}

func (i *Intent) readPools(section jsondoc.Value) {
	if !expectObject(section) {
		return
	}
	pools := &i.Options.Pools
	read := func(key string, into encoding.TextUnmarshaler, example string) {
		v := section.Get(key)
		if !v.Present() {
			return
		}
		if into.UnmarshalText([]byte(v.Text(64, ""))) != nil {
			v.Expected(example)
			*pools = fabric.DefaultPools()
		} else if err := pools.Check(); err != nil {
			v.Invalid("%v", err)
			*pools = fabric.DefaultPools()
		}
	}
	section.Closed("asn", "vlan", "loopback", "gateway", "subnet-length")
	read("asn", &pools.ASNs, "FIRST-LAST, such as 64512-65534")
	read("vlan", &pools.VLANs, "FIRST-LAST, such as 100-199")
	read("loopback", &pools.Loopbacks, "a subnet, such as 10.112.0.0/12")
	read("gateway", &pools.Gateways, "a subnet, such as 10.128.0.0/9")
	pools.SubnetLength = int(section.Get("subnet-length").Int(16, 30, 0))
}
