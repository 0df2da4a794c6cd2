// Package systemtest tests the package and the lab's image under real systemd and Docker. Its tests need root
// and the build tag "system": see `make test-systemd` and `make test-docker`.
//
// testdata/sonic holds stand-ins for SONiC's featured, config-setup, config and show, written from their source.
package systemtest
