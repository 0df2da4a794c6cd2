package standin

import (
	"time"
)

// A task is one row as a subscriber saw it. A nil row is a deletion.
type task struct {
	table, key string
	row        row
	seen       time.Time
	repeat     bool // the same wake-up already delivered this row
}

func (t task) deleted() bool { return t.row == nil }
func (t task) name() string  { return t.table + "|" + t.key }

// What a handler did with a task.
type outcome bool

const (
	done  outcome = true
	retry outcome = false
)

// A consumer holds one table's unfinished tasks, as Consumer::addToSync does (swss orchagent/orch.cpp):
// for each key at most a deletion, followed by a row.
type consumer struct {
	handle  func(task) outcome
	waiting map[string][]task
}

// taskQueue hands each table's rows to its consumer, and keeps those that have to wait.
type taskQueue struct {
	tables    []string // in the order in which they are read at start
	consumers map[string]*consumer
	wake      time.Time // when a delayed task is due
}

func (q *taskQueue) consume(table string, handle func(task) outcome) {
	q.tables = append(q.tables, table)
	q.consumers[table] = &consumer{handle: handle, waiting: map[string][]task{}}
}

func (q *taskQueue) enqueue(t task) {
	c := q.consumers[t.table]
	if c == nil {
		return
	}
	if earlier := c.waiting[t.key]; !t.deleted() && len(earlier) > 0 && earlier[0].deleted() {
		c.waiting[t.key] = []task{earlier[0], t}
	} else {
		c.waiting[t.key] = []task{t}
	}
	c.run(t.key)
}

func (c *consumer) run(key string) (progress bool) {
	for len(c.waiting[key]) > 0 {
		if c.handle(c.waiting[key][0]) == retry {
			return progress
		}
		c.waiting[key], progress = c.waiting[key][1:], true
	}
	delete(c.waiting, key)
	return progress
}

// settle retries the waiting tasks until none of them moves.
func (q *taskQueue) settle() {
	for progress := true; progress; {
		progress, q.wake = false, time.Time{}
		for _, table := range q.tables {
			c := q.consumers[table]
			for _, key := range sortedKeys(c.waiting) {
				progress = c.run(key) || progress
			}
		}
	}
}

func (q *taskQueue) waitingIn(tables ...string) []task {
	var tasks []task
	for _, table := range tables {
		c := q.consumers[table]
		for _, key := range sortedKeys(c.waiting) {
			tasks = append(tasks, c.waiting[key][0])
		}
	}
	return tasks
}

// holds reports whether a task for the same row is still waiting.
func (q *taskQueue) holds(t task) bool { return len(q.consumers[t.table].waiting[t.key]) > 0 }
