package writer_test

import (
	"context"
	"io/fs"
	"strings"
	"syscall"
	"time"
)

// disk is a store.Disk in memory.
type disk struct {
	line
}

type file struct {
	content  []byte
	size     int64
	modified time.Time
}

const diskSize = 1 << 30

// fill leaves the disk with no room, until the agent frees some.
func (m *model) fill() { m.capacity = m.used() }

func (m *model) used() (sum int64) {
	for _, f := range m.files {
		sum += f.size
	}
	return sum
}

// change makes one durable change, which needs some room.
func (d disk) change(need int64, apply func() error) error {
	return d.call(context.Background(), "disk", func() error {
		if d.readOnly {
			return syscall.EROFS
		}
		if need > 0 && d.capacity-d.used() < need {
			return syscall.ENOSPC
		}
		return apply()
	})
}

func (d disk) Path(name string) string { return "/state/" + name }

func (d disk) lookUp(name string) (file, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	f, exists := d.files[name]
	return f, exists
}

func (d disk) Read(name string) ([]byte, error) {
	if f, exists := d.lookUp(name); exists {
		return f.content, nil
	}
	return nil, fs.ErrNotExist
}

func (d disk) Write(name string, content []byte) error {
	return d.change(int64(len(content)), func() error {
		if _, exists := d.files[name]; !exists && name == "journal.json" {
			d.journalled()
		}
		if name == "state.json" {
			d.replacing(content)
		}
		d.files[name] = file{content, int64(len(content)), time.Now()}
		return nil
	})
}

func (d disk) Rename(from, to string) error {
	return d.change(0, func() error {
		if from == "journal.json" {
			d.committed()
		}
		d.files[to] = d.files[from]
		delete(d.files, from)
		return nil
	})
}

func (d disk) Remove(name string) error {
	if _, exists := d.lookUp(name); !exists {
		return nil
	}
	return d.change(0, func() error {
		delete(d.files, name)
		return nil
	})
}

func (d disk) Link(from, to string) error {
	return d.change(0, func() error {
		d.files[to] = file{content: d.files[from].content, modified: d.files[from].modified}
		return nil
	})
}

func (d disk) Allocate(name string, size int64) error {
	return d.change(size, func() error {
		d.files[name] = file{size: size, modified: time.Now()}
		return nil
	})
}

func (d disk) Modified(name string) time.Time {
	f, _ := d.lookUp(name)
	return f.modified
}

func (d disk) List(folder string) (names []string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for name := range d.files {
		if inner, inside := strings.CutPrefix(name, folder+"/"); inside {
			names = append(names, inner)
		}
	}
	return names, nil
}

func (d disk) Free() (int64, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.readOnly {
		return 0, syscall.EROFS
	}
	return d.capacity - d.used(), nil
}
