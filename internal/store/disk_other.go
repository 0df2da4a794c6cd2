//go:build !linux

package store

import "errors"

// Only a switch keeps a store. Elsewhere ucentral-fabric needs just this package's types.

func (directory) Allocate(string, int64) error { return errors.ErrUnsupported }

func (directory) Free() (int64, error) { return 0, errors.ErrUnsupported }
