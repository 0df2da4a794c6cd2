package frr

import "testing"

func TestTheSourceIsSetOnceAndOtherPeoplesMapsStay(t *testing.T) {
	const set = "route-map UC_SET_SRC permit 10; set src 10.1.0.1; exit; ip protocol bgp route-map UC_SET_SRC"
	ours := func(address string) string {
		return "route-map UC_SET_SRC permit 10\n set src " + address + "\nexit\nip protocol bgp route-map UC_SET_SRC\n"
	}
	for running, want := range map[string]string{
		"":                                   set,
		ours("10.1.0.1"):                     "",
		ours("10.1.0.2"):                     "no ip protocol bgp route-map UC_SET_SRC; " + set,
		"ip protocol bgp route-map THEIRS\n": "",
		"vrf Vrf1\n ip protocol bgp route-map THEIRS\n": set,
	} {
		if got := joined(parseConfig(running).SourceSteps("10.1.0.1")); got != want {
			t.Errorf("for %q: got %q, want %q", running, got, want)
		}
	}
}
