// Package e2e tests the real binaries: on a bare Redis, on the lab's stand-in, and in the lab.
package e2e
