package agent

import (
	"errors"
	"slices"

	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/bgpcfgd"
	"ucentral-agent/internal/document"
	"ucentral-agent/internal/jsondoc"
	"ucentral-agent/internal/tables"
)

// Problem is an error, an omission or a warning, with its place in the document.
type Problem = jsondoc.Problem

// ErrRefused reports a document with an error. The problems that come with it say which.
var ErrRefused = errors.New("the document is refused")

// Render returns the CONFIG_DB that a document makes of another. It needs no switch.
// The zero image stands for one of which nothing is known, and allows only what every SONiC release models.
func Render(text []byte, current configdb.DB, image configdb.Image) (configdb.DB, []Problem, error) {
	target, _, problems, err := render(text, current, image)
	return target, problems, err
}

// Plan returns the stages in which a first push of a document would change a CONFIG_DB. It needs no switch.
func Plan(text []byte, current configdb.DB, image configdb.Image) (*configdb.Plan, []Problem, error) {
	target, rules, problems, err := render(text, current, image)
	if err != nil {
		return nil, problems, err
	}
	options := configdb.PlanOptions{Rules: rules, RestartBGP: bgp.Mode(current) != bgp.Mode(target)}
	return tables.Kinds.Plan(current, target, configdb.Diff(current, target), options), problems, nil
}

func render(text []byte, current configdb.DB, image configdb.Image) (configdb.DB, []configdb.Rule, []Problem, error) {
	translation := document.Translate(text, &configdb.Facts{DB: current, Ports: configdb.NewPorts(current, nil), Image: image})
	if translation.Refused {
		return nil, nil, translation.Problems, ErrRefused
	}
	translation.Rules = bgp.Drain{Switch: bgpcfgd.ReadIsolation(current).Isolated()}.Apply(translation.Rules, current)
	target := configdb.Overlay(current, translation.Rules)
	problems := slices.Concat(translation.Problems, translation.Losses(&document.Translation{}, current, target, false))
	if slices.ContainsFunc(problems, Problem.Refuses) {
		return nil, nil, problems, ErrRefused
	}
	_, dependents, err := tables.Kinds.Settle(current, target, nil)
	if len(dependents) > 0 {
		err = errors.New(dependents[0].String())
	}
	if err != nil {
		return nil, nil, problems, err
	}
	return target, translation.Rules, problems, nil
}
