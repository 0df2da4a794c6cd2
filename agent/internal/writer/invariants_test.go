package writer_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing/synctest"
	"time"

	"ucentral-agent/bgp"
	"ucentral-agent/configdb"
	"ucentral-agent/internal/api"
	"ucentral-agent/internal/store"
)

func (s *simulation) violate(format string, args ...any) {
	s.violations = append(s.violations, fmt.Sprintf(format, args...))
}

func decode[T any](file []byte) T {
	var envelope struct{ Content T }
	_ = json.Unmarshal(file, &envelope) // a file that is not there gives the zero value
	return envelope.Content
}

// noteReach is called when a change begins. It goes by the committed document and the links, so sessions that an undo has just reset still count.
func (s *simulation) noteReach() {
	visible := s.programs == "" && !s.swssStalled && time.Since(s.blindAt) > 20*time.Second && time.Since(s.started) > 2*convergence
	cabled := !s.linkDown[uplinks[0]] || !s.linkDown[uplinks[1]]
	state := decode[store.State](s.files["state.json"].content)
	s.hadReach = visible && cabled && s.mode == bgp.Frrcfgd && !losesReach(rowsOf(state.Intent.Document, bgp.Drain{}))
}

// checkTimer is called as the state is replaced without a journal: expiry is final.
func (s *simulation) checkTimer(file []byte) {
	state, next := decode[store.State](s.files["state.json"].content), decode[store.State](file)
	if overdue(state) && next.Revision == state.Revision {
		s.violate("revision %d was kept after its time to confirm", state.Revision)
	}
}

// overdue allows for the calls that lie between a decision and its write.
func overdue(state store.State) bool {
	return state.Unconfirmed != nil && time.Since(state.Unconfirmed.Deadline) > 50*time.Millisecond
}

// checkCommit is called as a change commits. A push that lost reach must not, nor one that would overtake an expired timer.
func (s *simulation) checkCommit() {
	state, next := decode[store.State](s.files["state.json"].content), decode[store.State](s.files["journal.json"].content)
	who := decode[store.Revision](s.files[fmt.Sprintf("history/%06d.json", next.Revision)].content).Who
	asked := s.requests[who]
	if asked == nil || next.Revision == state.Revision {
		return
	}
	if asked.kind == "apply" && overdue(state) {
		s.violate("%s overtook the expired revision %d", who, state.Revision)
	}
	rows := rowsOf(next.Intent.Document, bgp.Drain{})
	undoesFirstPush := asked.order.Back == 1 && !rows.Has(configdb.BGPGlobals)
	if s.hadReach && losesReach(rows) && !undoesFirstPush && !asked.order.AcceptRouteLoss {
		s.violate("%s lost reach, and was committed as revision %d", who, next.Revision)
	}
	if !s.hadReach || asked.order.AcceptRouteLoss { // it was not awaited, so its sessions may still be on their way
		s.blindAt = time.Now()
	}
}

// settle lets every request, probation and confirm timer end, and starts the agent if it is dead.
func (s *simulation) settle() {
	if s.agent == nil {
		s.start()
	}
	time.Sleep(4 * time.Minute)
	synctest.Wait()
}

// checkWayBack mends only Redis. Whatever the disk and the programs do, nothing unfinished or unconfirmed may stay on the switch.
func (s *simulation) checkWayBack() {
	s.with(func() {
		s.noMemory = false
		if s.loading {
			s.load()
		}
		s.log("Redis works")
	})
	s.settle()
	now := s.agent.Snapshot()
	if now.Journal != nil || now.State.Unconfirmed != nil {
		s.violate("a change is still unfinished (%t) or unconfirmed", now.Journal != nil)
	}
	s.checkRows("on a broken disk", now.State.Intent.Document, now.State.Intent.Inputs.Drain)
}

func (s *simulation) checkRows(when, text string, drain bgp.Drain) {
	wanted := rowsOf(text, drain)
	maps.Copy(wanted, s.foreign)
	if found := s.differences(wanted); found != nil {
		s.violate("%s, the switch differs by %v", when, found)
	}
}

// checkEnd mends everything, and restarts the agent, so that only the disk can tell what happened.
func (s *simulation) checkEnd() {
	s.with(func() {
		s.readOnly, s.capacity, s.programs, s.swssStalled = false, diskSize, "", false
		clear(s.linkDown)
		s.changed(false)
		s.log("everything works")
	})
	if s.chance(50) {
		s.settle()
	}
	s.kill()
	s.settle()
	if unit := s.agent.Snapshot().Notes.BGP; unit.Owed && !unit.Urgent { // a repair waits for systemd's limit
		time.Sleep(20 * time.Minute)
	}

	now, history := s.agent.Snapshot(), []store.Revision{{}}
	for number := 1; number <= now.State.Revision; number++ {
		revision, err := s.agent.store.Revision(number)
		if err != nil {
			s.violate("%v", err)
		}
		history = append(history, revision)
	}
	if _, err := s.agent.store.Revision(len(history)); err == nil || now.Damage != nil {
		s.violate("the history goes beyond revision %d, or the state is damaged: %v", now.State.Revision, now.Damage)
	}
	head := history[len(history)-1].Document
	s.checkRows("at the end", head, now.Notes.Drain)
	s.with(func() {
		if wanted := rowsOf(head, now.Notes.Drain); s.mode != bgp.Mode(wanted) {
			s.violate("bgp runs in %s mode", s.mode)
		}
		if booted := configdb.Diff(rowsOf(head, now.Notes.Drain), s.saved); booted != nil {
			s.violate("config_db.json differs by %v", booted)
		}
		s.checkAnswers(history)
	})

	outcome, _ := s.agent.Release(context.Background(), api.Order{})
	s.with(func() { s.log("release: %s", outcome.Text) })
	s.checkRows("after release", "", bgp.Drain{})
}

// checkAnswers compares what each client was told with the history.
func (s *simulation) checkAnswers(history []store.Revision) {
	for who, asked := range s.requests {
		made := slices.IndexFunc(history, func(r store.Revision) bool { return r.Who == who })
		switch outcome := asked.outcome; {
		case !asked.answered:
		case outcome.Failed() && made >= 0:
			s.violate("%s heard %q, and made revision %d", who, outcome.Text, made)
		case outcome.Result == api.Applied && made != outcome.Revision:
			s.violate("%s heard %q, and the history has it as %d", who, outcome.Text, made)
		case asked.kind == "apply" && made >= 0 && history[made].Document != asked.order.Document:
			s.violate("revision %d is not the document of %s", made, who)
		case asked.confirmed > 0 && asked.confirmed+1 < len(history) && history[asked.confirmed+1].Who == "the agent":
			s.violate("%s confirmed revision %d, and it was rolled back", who, asked.confirmed)
		case strings.Contains(outcome.Text, "this document was rolled back") && !s.mayBeBanned(asked.order.Document):
			s.violate("the good document of %s was banned", who)
		}
	}
}

// mayBeBanned reports whether a document is bad, or faults have made it look so: twice, or once and then ended with its undo.
func (s *simulation) mayBeBanned(text string) bool {
	failures := 0
	for _, asked := range s.requests {
		if (asked.order.Document == text || asked.kind == "rollback") && (!asked.answered || asked.outcome.Result == api.RolledBack) {
			failures++
		}
	}
	return losesReach(rowsOf(text, bgp.Drain{})) || s.misleading >= 2 || (s.misleading == 1 && failures >= 2)
}
