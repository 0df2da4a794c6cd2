package store

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

func (d directory) Allocate(name string, size int64) error {
	file, err := os.OpenFile(d.Path(name), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(unix.Fallocate(int(file.Fd()), 0, 0, size), file.Close())
}

func (d directory) Free() (int64, error) {
	var disk unix.Statfs_t
	if err := unix.Statfs(string(d), &disk); err != nil {
		return 0, err
	}
	if disk.Flags&unix.ST_RDONLY != 0 {
		return 0, fmt.Errorf("%s: %w", d, unix.EROFS)
	}
	return int64(disk.Bfree) * disk.Bsize, nil
}
